/* The names that built-in layouts give to numbers. */
#include "trace/etl/classes.h"

const struct class_map class_maps[] = {
    {"GCReason",
     "0 AllocSmall, 1 Induced, 2 LowMemory, 3 Empty, 4 AllocLarge, 5 OutOfSpaceSOH, 6 "
     "OutOfSpaceLOH, "
     "7 InducedNotForced, 8 Stress, 9 InducedLowMemory, 10 InducedCompacting, 11 LowMemoryHost, "
     "12 PMFullGC, 13 LowMemoryHostBlocking"},
    {"GCType", "0 NonConcurrentGC, 1 BackgroundGC, 2 ForegroundGC"},
    {"GCAllocationKind", "0 Small, 1 Large, 2 Pinned"},
    {"GCSegmentType", "0 SmallObjectHeap, 1 LargeObjectHeap, 2 ReadOnlyHeap, 3 PinnedObjectHeap"},
    {"GCSuspendEEReason",
     "0 SuspendOther, 1 SuspendForGC, 2 SuspendForAppDomainShutdown, 3 SuspendForCodePitching, "
     "4 SuspendForShutdown, 5 SuspendForDebugger, 6 SuspendForGCPrep, 7 SuspendForDebuggerSweep"},
    {"GCRootKind", "0 Stack, 1 Finalizer, 2 Handle, 3 Older, 4 SizedRef, 5 Overflow"},
    {"GCRootFlags", "1 Pinning, 2 WeakRef, 4 Interior, 8 RefCounted", .is_bits = true},
    {"GCHandleKind",
     "0 WeakShort, 1 WeakLong, 2 Strong, 3 Pinned, 4 Variable, 5 RefCounted, 6 Dependent, "
     "7 AsyncPinned, 8 SizedRef"},
    {"TypeFlags", "1 Delegate, 2 Finalizable, 4 ExternallyImplementedCOMObject, 8 Array",
     .is_bits = true},
    {"ContentionFlags", "0 Managed, 1 Native"},
    {"WaitSource", "0 Unknown, 1 MonitorWait"},
    {"ThreadAdjustmentReason",
     "0 Warmup, 1 Initializing, 2 RandomMove, 3 ClimbingMove, 4 ChangePoint, 5 Stabilizing, "
     "6 Starvation, 7 ThreadTimedOut, 8 CooperativeBlocking"},
    {"ThreadFlags", "1 GCSpecial, 2 Finalizer, 4 ThreadPoolWorker", .is_bits = true},
    {"ExceptionFlags",
     "1 HasInnerException, 2 Nested, 4 ReThrown, 8 CorruptedState, 16 CLSCompliant",
     .is_bits = true},
    /* Bits 7 to 9 are a number, the optimization tier. */
    {"MethodFlags", "1 Dynamic, 2 Generic, 4 HasSharedGenericCode, 8 Jitted, 16 JitHelper",
     .is_bits = true},
    {"StubFlags",
     "1 ReverseInterop, 2 ComInterop, 4 NGenedStub, 8 Delegate, 16 VarArg, 32 UnmanagedCallee",
     .is_bits = true},
    {"TailCallType", "0 OptimizedTailCall, 1 RecursiveLoop, 2 HelperAssistedTailCall"},
    {"TieredCompilationFlags", "1 QuickJit, 2 QuickJitForLoops, 4 TieredPGO, 8 ReadyToRun",
     .is_bits = true},
    {"ModuleFlags",
     "1 DomainNeutral, 2 Native, 4 Dynamic, 8 Manifest, 16 IbcOptimized, 32 ReadyToRunModule, "
     "64 PartialReadyToRunModule",
     .is_bits = true},
    {"AssemblyFlags", "1 DomainNeutral, 2 Dynamic, 4 Native, 8 Collectible, 16 ReadyToRun",
     .is_bits = true},
    {"AppDomainFlags", "1 Default, 2 Executable, 4 Shared", .is_bits = true},
    {"ResolutionStage", "0 FindInLoadContext, 1 AssemblyLoadContextLoad, 2 ApplicationAssemblies, "
                        "3 DefaultAssemblyLoadContextFallback, 4 ResolveSatelliteAssembly, "
                        "5 AssemblyLoadContextResolvingEvent, 6 AppDomainAssemblyResolveEvent"},
    {"ResolutionResult", "0 Success, 1 AssemblyNotFound, 2 IncompatibleVersion, 3 "
                         "MismatchedAssemblyName, 4 Failure, 5 Exception"},
    {"RuntimeSku", "1 DesktopClr, 2 CoreClr, 4 Mono", .is_bits = true},
    {"StartupMode", "1 ManagedExe, 2 HostedClr, 4 IjwDll, 8 ComActivated, 16 Other",
     .is_bits = true},
    {"StartupFlags",
     "0x1 CONCURRENT_GC, 0x2 LOADER_OPTIMIZATION_SINGLE_DOMAIN, 0x4 "
     "LOADER_OPTIMIZATION_MULTI_DOMAIN, "
     "0x10 LOADER_SAFEMODE, 0x100 LOADER_SETPREFERENCE, 0x1000 SERVER_GC, 0x2000 HOARD_GC_VM, "
     "0x4000 SINGLE_VERSION_HOSTING_INTERFACE, 0x10000 LEGACY_IMPERSONATION, "
     "0x20000 DISABLE_COMMITTHREADSTACK, 0x40000 ALWAYSFLOW_IMPERSONATION, 0x80000 TRIM_GC_COMMIT, "
     "0x100000 ETW, 0x200000 SERVER_BUILD, 0x400000 ARM",
     .is_bits = true},
    {"TokenElevationType", "1 Default, 2 Full, 3 Limited"},
    {"RegistryDisposition", "1 REG_CREATED_NEW_KEY, 2 REG_OPENED_EXISTING_KEY"},
    {"RegistryType",
     "0 REG_NONE, 1 REG_SZ, 2 REG_EXPAND_SZ, 3 REG_BINARY, 4 REG_DWORD, 5 REG_DWORD_BIG_ENDIAN, "
     "6 REG_LINK, 7 REG_MULTI_SZ, 8 REG_RESOURCE_LIST, 9 REG_FULL_RESOURCE_DESCRIPTOR, "
     "10 REG_RESOURCE_REQUIREMENTS_LIST, 11 REG_QWORD"},
    {0},
};
