/* Layouts of the .NET runtime's events and of its rundown, from .NET Framework 4 to .NET 10. */
#include "trace/etl/classes.h"

#define INSTANCE "u16 ClrInstanceID"
/* Version 1 of most events added only this. */
#define LATER_INSTANCE "?" INSTANCE

#define STACK INSTANCE ", u8 Reserved1, u8 Reserved2, u32 FrameCount, ptr[*] Stack"

#define GENERATION(n) "u64 GenerationSize" #n ", u64 TotalPromotedSize" #n
#define BATCH "u32 Index, u32 Count, " INSTANCE ", struct[Count] Values, "
#define COM_BATCH "u32 Count, " INSTANCE ", struct[Count] Values, "
#define HANDLE \
    "ptr HandleID, ptr ObjectID, u32:GCHandleKind Kind, u32 Generation, x64 AppDomainID, "
#define GLOBAL_HISTORY                                                                          \
    "u64 FinalYoungestDesired, i32 NumHeaps, u32 CondemnedGeneration, u32 Gen0ReductionCount, " \
    "u32:GCReason Reason, x32 GlobalMechanisms, "
#define GENERATION_SIZES                                                              \
    "size SizeBefore, size FreeListBefore, size FreeObjBefore, size SizeAfter, size " \
    "FreeListAfter, size FreeObjAfter, size In, "

#define METHOD                                                                              \
    "x64 MethodID, x64 ModuleID, x64 MethodStartAddress, u32 MethodSize, x32 MethodToken, " \
    "u32:MethodFlags MethodFlags, "
#define METHOD_NAMES "wstr MethodNamespace, wstr MethodName, wstr MethodSignature, "
#define METHOD_END LATER_INSTANCE ", ?x64 ReJITID"
#define NAMED_METHOD METHOD METHOD_NAMES METHOD_END
#define CODE_MAP                                                                        \
    "x64 MethodID, x64 ReJITID, u8 MethodExtent, u16 CountOfMapEntries, "               \
    "u32[CountOfMapEntries] ILOffsets, u32[CountOfMapEntries] NativeOffsets, " INSTANCE \
    ", ?x64 ILVersionID"
#define METHOD_AS(role) "wstr " role "Namespace, wstr " role "Name, wstr " role "NameSignature, "
#define INLINING METHOD_AS("MethodBeingCompiled") METHOD_AS("Inliner") METHOD_AS("Inlinee")
#define TAIL_CALL \
    METHOD_AS("MethodBeingCompiled") METHOD_AS("Caller") METHOD_AS("Callee") "bool TailPrefix, "
#define INTEROP_METHOD                                                         \
    "x32 ManagedInteropMethodToken, wstr ManagedInteropMethodNamespace, wstr " \
    "ManagedInteropMethodName, wstr ManagedInteropMethodSignature"

#define MODULE_PATHS                                                       \
    "u32:ModuleFlags ModuleFlags, u32 Reserved1, wstr ModuleILPath, wstr " \
    "ModuleNativePath, " LATER_INSTANCE
#define MODULE                                                                        \
    "x64 ModuleID, x64 AssemblyID, " MODULE_PATHS                                     \
    ", ?guid ManagedPdbSignature, u32 ManagedPdbAge, wstr ManagedPdbBuildPath, guid " \
    "NativePdbSignature, u32 NativePdbAge, wstr NativePdbBuildPath"
#define DOMAIN_MODULE "x64 ModuleID, x64 AssemblyID, x64 AppDomainID, " MODULE_PATHS
#define MODULE_RANGE INSTANCE ", x64 ModuleID, x32 RangeBegin, u32 RangeSize, x8 RangeType"
#define ASSEMBLY_NAME "u32:AssemblyFlags AssemblyFlags, wstr FullyQualifiedAssemblyName"
#define ASSEMBLY_V0 "x64 AssemblyID, x64 AppDomainID, " ASSEMBLY_NAME
#define ASSEMBLY_V1 "x64 AssemblyID, x64 AppDomainID, x64 BindingID, " ASSEMBLY_NAME ", " INSTANCE
#define DOMAIN                                                                      \
    "x64 AppDomainID, u32:AppDomainFlags AppDomainFlags, wstr AppDomainName, ?u32 " \
    "AppDomainIndex, " INSTANCE
#define LOAD_REQUEST                                                                  \
    INSTANCE ", wstr AssemblyName, wstr AssemblyPath, wstr RequestingAssembly, wstr " \
             "AssemblyLoadContext, wstr RequestingAssemblyLoadContext"
#define LOAD_RESULT "wstr ResultAssemblyName, wstr ResultAssemblyPath"

#define THREAD                                                                              \
    "x64 ManagedThreadID, x64 AppDomainID, u32:ThreadFlags Flags, u32 ManagedThreadIndex, " \
    "u32 OSThreadID, " INSTANCE
#define VERSION_OF(part)                                                                     \
    "u16 " part "MajorVersion, u16 " part "MinorVersion, u16 " part "BuildNumber, u16 " part \
    "QfeNumber, "
#define RUNTIME                                                                                    \
    INSTANCE ", u16:RuntimeSku Sku, " VERSION_OF("Bcl") VERSION_OF(                                \
        "VM") "u32:StartupFlags StartupFlags, u8:StartupMode StartupMode, wstr CommandLine, guid " \
              "ComObjectGuid, wstr RuntimeDllPath"
#define CHECKPOINT INSTANCE ", wstr Name, i64 Timestamp"
#define CONTENTION "u8:ContentionFlags ContentionFlags, " INSTANCE

const struct class_layout dotnet_layouts[] = {
    {"82 ClrStack/Walk", 0, STACK, ROLE_MANAGED_STACK},

    {"1 GC/Start", 0, "u32 Count, u32:GCReason Reason"},
    {"1 GC/Start", 1,
     "u32 Count, u32 Depth, u32:GCReason Reason, u32:GCType Type, " INSTANCE
     ", ?u64 ClientSequenceNumber"},
    {"2 GC/Stop", 0, "u32 Count, u16 Depth"},
    {"2 GC/Stop", 1, "u32 Count, u32 Depth, " INSTANCE},
    {"3 GC/RestartEEStop, 7 GC/RestartEEStart, 8 GC/SuspendEEStop, 11 GC/CreateConcurrentThread, "
     "12 GC/TerminateConcurrentThread, 14 GC/FinalizersStart",
     0, LATER_INSTANCE},
    {"4 GC/HeapStats", 0,
     GENERATION(0) ", " GENERATION(1) ", " GENERATION(2) ", " GENERATION(
         3) ", u64 FinalizationPromotedSize, u64 FinalizationPromotedCount, u32 PinnedObjectCount, "
            "u32 SinkBlockCount, u32 GCHandleCount, " LATER_INSTANCE ", ?" GENERATION(4)},
    {"5 GC/CreateSegment", 0, "x64 Address, u64 Size, u32:GCSegmentType Type, " LATER_INSTANCE},
    {"6 GC/FreeSegment", 0, "x64 Address, " LATER_INSTANCE},
    {"9 GC/SuspendEEStart", 0, "u16:GCSuspendEEReason Reason"},
    {"9 GC/SuspendEEStart", 1, "u32:GCSuspendEEReason Reason, u32 Count, " INSTANCE},
    {"10 GC/AllocationTick", 0,
     "u32 AllocationAmount, u32:GCAllocationKind AllocationKind, " LATER_INSTANCE
     ", ?u64 AllocationAmount64, ptr TypeID, wstr TypeName, u32 HeapIndex, ?ptr Address, ?u64 "
     "ObjectSize"},
    {"13 GC/FinalizersStop", 0, "u32 Count, " LATER_INSTANCE},
    {"16 GC/BulkRootEdge", 0,
     BATCH
     "ptr RootedNodeAddress, u8:GCRootKind GCRootKind, u32:GCRootFlags GCRootFlag, ptr GCRootID"},
    {"17 GC/BulkRootConditionalWeakTableElementEdge", 0,
     BATCH "ptr GCKeyNodeID, ptr GCValueNodeID, ptr GCRootID"},
    {"18 GC/BulkNode", 0, BATCH "ptr Address, u64 Size, x64 TypeID, u64 EdgeCount"},
    {"19 GC/BulkEdge", 0, BATCH "ptr Value, u32 ReferencingFieldID"},
    {"20 GC/SampledObjectAllocation, 32 GC/SampledObjectAllocation", 0,
     "ptr Address, ptr TypeID, u32 ObjectCountForTypeSample, u64 "
     "TotalSizeForTypeSample, " INSTANCE},
    {"21 GC/BulkSurvivingObjectRanges", 0, BATCH "ptr RangeBase, u64 RangeLength"},
    {"22 GC/BulkMovedObjectRanges", 0, BATCH "ptr OldRangeBase, ptr NewRangeBase, u64 RangeLength"},
    {"23 GC/GenerationRange", 0,
     "u8 Generation, ptr RangeStart, u64 RangeUsedLength, u64 RangeReservedLength, " INSTANCE},
    {"25 GC/MarkStackRoots, 26 GC/MarkFinalizeQueueRoots, 27 GC/MarkHandles, 28 GC/MarkCards", 0,
     "u32 HeapNum, " INSTANCE},
    {"29 GC/FinalizeObject", 0, "ptr TypeID, ptr ObjectID, " INSTANCE},
    {"30 GC/SetGCHandle", 0, HANDLE INSTANCE},
    {"31 GC/DestroyGCHandle", 0, "ptr HandleID, " INSTANCE},
    {"33 GC/PinObjectAtGCTime", 0,
     "ptr HandleID, ptr ObjectID, u64 ObjectSize, wstr TypeName, " INSTANCE},
    {"35 GC/Triggered", 0, "u32:GCReason Reason, " INSTANCE},
    {"36 GC/BulkRootCCW", 0,
     COM_BATCH "x64 GCRootID, x64 ObjectID, x64 TypeID, x64 IUnknown, u32 RefCount, u32 "
               "PeggedRefCount, x32 Flags"},
    {"37 GC/BulkRCW", 0,
     COM_BATCH "x64 ObjectID, x64 TypeID, x64 IUnknown, x64 VTable, u32 RefCount, x32 Flags"},
    {"38 GC/BulkRootStaticVar", 0,
     "u32 Count, x64 AppDomainID, " INSTANCE
     ", struct[Count] Values, x64 GCRootID, x64 ObjectID, x64 TypeID, x32 Flags, wstr FieldName"},
    {"39 GC/DynamicEvent", 0, "wstr Name, u32 DataSize, bytes[DataSize] Data, " LATER_INSTANCE},
    {"200 GC/IncreaseMemoryPressure", 0, "u64 BytesAllocated, " INSTANCE},
    {"201 GC/DecreaseMemoryPressure", 0, "u64 BytesFreed, " INSTANCE},
    {"202 GC/MarkWithType", 0, "u32 HeapNum, " INSTANCE ", u32:GCRootKind Type, u64 Bytes"},
    {"203 GC/Join", 2, "u32 Heap, u32 JoinTime, u32 JoinType, " INSTANCE ", u32 JoinID"},
    {"204 GC/PerHeapHistory", 3,
     INSTANCE
     ", size FreeListAllocated, size FreeListRejected, size EndOfSegAllocated, "
     "size CondemnedAllocated, size PinnedAllocated, size PinnedAllocatedAdvance, u32 "
     "RunningFreeListEfficiency, u32 CondemnReasons0, u32 CondemnReasons1, x32 CompactMechanisms, "
     "x32 ExpandMechanisms, u32 HeapIndex, size ExtraGen0Commit, u32 Count, struct[Count] "
     "Values, " GENERATION_SIZES "size PinnedSurv, size NonePinnedSurv, size NewAllocation"},
    {"205 GC/GlobalHeapHistory", 2,
     GLOBAL_HISTORY INSTANCE
     ", u32 PauseMode, u32 MemoryPressure, "
     "?u32 CondemnReasons0, u32 CondemnReasons1, ?u32 Count, u32[Count] Times"},
    {"206 GC/GenAwareBegin, 207 GC/GenAwareEnd", 0, "u32 Count, " INSTANCE},
    {"208 GC/LOHCompact", 0,
     INSTANCE ", u16 Count, struct[Count] Values, u32 TimePlan, u32 TimeCompact, u32 "
              "TimeRelocate, u32 Padding, size TotalRefs, size ZeroRefs"},
    {"209 GC/FitBucketInfo", 0,
     INSTANCE ", u16 BucketKind, u64 TotalSize, u16 Count, struct[Count] Values, u16 "
              "Index, u16 Padding, u32 Count, size Size"},
    {"303 AllocationSampled", 0,
     "u32:GCAllocationKind AllocationKind, " INSTANCE
     ", ptr TypeID, wstr TypeName, ptr Address, u64 ObjectSize, u64 SampledByteOffset"},

    {"15 Type/BulkType", 0,
     COM_BATCH "x64 TypeID, x64 ModuleID, u32 TypeNameID, u32:TypeFlags Flags, u8 CorElementType, "
               "wstr Name, u32 TypeParameterCount, x64[TypeParameterCount] TypeParameters"},
    {"73 TypeLoad/Start", 0, "u32 TypeLoadStartID, " INSTANCE},
    {"74 TypeLoad/Stop", 0,
     "u32 TypeLoadStartID, " INSTANCE ", u16 LoadLevel, x64 TypeID, wstr TypeName"},

    {"40 WorkerThreadCreation/Start, 41 WorkerThreadCreation/Stop, 42 "
     "WorkerThreadRetirement/Start, "
     "43 WorkerThreadRetirement/Stop",
     0, "u32 WorkerThreadCount, u32 RetiredWorkerThreads"},
    {"44 IOThreadCreation/Start, 45 IOThreadCreation/Stop, 46 IOThreadRetirement/Start, "
     "47 IOThreadRetirement/Stop",
     0, "u32 IOThreadCount, u32 RetiredIOThreads, " LATER_INSTANCE},
    {"48 ThreadpoolSuspension/Start, 49 ThreadpoolSuspension/Stop", 0,
     "u32 ClrThreadID, u32 CpuUtilization"},
    {"50 ThreadPoolWorkerThread/Start, 51 ThreadPoolWorkerThread/Stop, "
     "52 ThreadPoolWorkerThreadRetirement/Start, 53 ThreadPoolWorkerThreadRetirement/Stop, "
     "57 ThreadPoolWorkerThread/Wait",
     0, "u32 ActiveWorkerThreadCount, u32 RetiredWorkerThreadCount, " INSTANCE},
    {"54 ThreadPoolWorkerThreadAdjustment/Sample", 0, "f64 Throughput, " INSTANCE},
    {"55 ThreadPoolWorkerThreadAdjustment/Adjustment", 0,
     "f64 AverageThroughput, u32 NewWorkerThreadCount, u32:ThreadAdjustmentReason "
     "Reason, " INSTANCE},
    {"56 ThreadPoolWorkerThreadAdjustment/Stats", 0,
     "f64 Duration, f64 Throughput, f64 ThreadWave, f64 ThroughputWave, f64 "
     "ThroughputErrorEstimate, "
     "f64 AverageThroughputErrorEstimate, f64 ThroughputRatio, f64 Confidence, f64 "
     "NewControlSetting, "
     "u16 NewThreadWaveMagnitude, " INSTANCE},
    {"58 YieldProcessorMeasurement", 0, INSTANCE ", f64 NsPerYield, f64 EstablishedNsPerYield"},
    {"59 ThreadPoolMinMaxThreads", 0,
     "u16 MinWorkerThreads, u16 MaxWorkerThreads, u16 MinIOCompletionThreads, u16 "
     "MaxIOCompletionThreads, " INSTANCE},
    {"60 ThreadPoolWorkingThreadCount/Start", 0, "u32 Count, " INSTANCE},
    {"61 ThreadPool/Enqueue, 62 ThreadPool/Dequeue", 0, "ptr WorkID, " INSTANCE},
    {"63 ThreadPool/IOEnqueue", 0,
     "ptr NativeOverlapped, ptr Overlapped, bool MultiDequeues, " INSTANCE},
    {"64 ThreadPool/IODequeue, 65 ThreadPool/IOPack", 0,
     "ptr NativeOverlapped, ptr Overlapped, " INSTANCE},
    {"70 Thread/Creating, 71 Thread/Running", 0, "ptr ID, " INSTANCE},
    {"81 Contention/Start", 0,
     "?" CONTENTION ", ?ptr LockID, ptr AssociatedObjectID, u64 LockOwnerThreadID"},
    {"90 Contention/LockCreated", 0, "ptr LockID, ptr AssociatedObjectID, " INSTANCE},
    {"91 Contention/Stop", 0, CONTENTION ", ?f64 DurationNs"},
    {"301 WaitHandleWait/Start", 0, "u8:WaitSource WaitSource, ptr AssociatedObjectID, " INSTANCE},
    {"302 WaitHandleWait/Stop", 0, INSTANCE},

    {"80 Exception/Start", 0,
     "?wstr ExceptionType, wstr ExceptionMessage, ptr ExceptionEIP, hresult ExceptionHRESULT, "
     "u16:ExceptionFlags ExceptionFlags, " INSTANCE},
    {"250 ExceptionCatch/Start, 252 ExceptionFinally/Start, 254 ExceptionFilter/Start", 0,
     "x64 EntryEIP, x64 MethodID, wstr MethodName, " INSTANCE},
    {"251 ExceptionCatch/Stop, 253 ExceptionFinally/Stop, 255 ExceptionFilter/Stop, 256 "
     "Exception/Stop",
     0, ""},

    {"83 AppDomainResourceManagement/MemAllocated", 0, "x64 AppDomainID, u64 Allocated, " INSTANCE},
    {"84 AppDomainResourceManagement/MemSurvived", 0,
     "x64 AppDomainID, u64 Survived, u64 ProcessSurvived, " INSTANCE},
    {"85 AppDomainResourceManagement/ThreadCreated", 0, THREAD},
    {"86 AppDomainResourceManagement/ThreadTerminated, 87 AppDomainResourceManagement/DomainEnter",
     0, "x64 ManagedThreadID, x64 AppDomainID, " INSTANCE},

    {"72 Method/MethodDetails", 0,
     "x64 MethodID, x64 TypeID, x32 MethodToken, u32 TypeParameterCount, x64 LoaderModuleID, "
     "x64[TypeParameterCount] TypeParameters"},
    {"88 ILStub/StubGenerated", 0,
     INSTANCE ", x64 ModuleID, x64 StubMethodID, u32:StubFlags StubFlags, " INTEROP_METHOD
              ", wstr NativeMethodSignature, wstr StubMethodSignature, wstr StubMethodILCode"},
    {"89 ILStub/StubCacheHit", 0, INSTANCE ", x64 ModuleID, x64 StubMethodID, " INTEROP_METHOD},
    {"135 Method/DCStartComplete, 136 Method/DCStopComplete", 0, ""},
    {"137 Method/DCStart, 138 Method/DCStop, 141 Method/Load, 142 Method/Unload", 0,
     METHOD METHOD_END},
    {"139 Method/DCStartVerbose, 140 Method/DCStopVerbose", 0, NAMED_METHOD, ROLE_METHOD},
    {"143 Method/LoadVerbose", 0, NAMED_METHOD, ROLE_METHOD_LOAD},
    {"144 Method/UnloadVerbose", 0, NAMED_METHOD, ROLE_METHOD_UNLOAD},
    {"145 Method/JittingStarted", 0,
     "x64 MethodID, x64 ModuleID, x32 MethodToken, u32 MethodILSize, " METHOD_NAMES LATER_INSTANCE},
    {"146 Method/MemoryAllocatedForJitCode", 0,
     "x64 MethodID, x64 ModuleID, u64 JitHotCodeRequestSize, u64 JitRODataRequestSize, "
     "u64 AllocatedSizeForJitCode, x32 JitAllocFlag, " INSTANCE},
    {"159 Method/R2RGetEntryPoint", 0, "x64 MethodID, " METHOD_NAMES "x64 EntryPoint, " INSTANCE},
    {"160 Method/R2RGetEntryPointStart", 0, "x64 MethodID, " INSTANCE},
    {"185 Method/InliningSucceeded", 0, INLINING INSTANCE},
    {"186 Method/InliningFailedAnsi", 0, INLINING "bool FailAlways, str FailReason, " INSTANCE},
    {"192 Method/InliningFailed", 0, INLINING "bool FailAlways, wstr FailReason, " INSTANCE},
    {"188 Method/TailCallSucceeded", 0, TAIL_CALL "u32:TailCallType TailCallType, " INSTANCE},
    {"189 Method/TailCallFailedAnsi", 0, TAIL_CALL "str FailReason, " INSTANCE},
    {"191 Method/TailCallFailed", 0, TAIL_CALL "wstr FailReason, " INSTANCE},
    {"190 Method/ILToNativeMap", 0, CODE_MAP},
    {"260 CodeSymbols/Start", 0,
     "x64 ModuleId, u16 TotalChunks, u16 ChunkNumber, u32 ChunkLength, bytes[ChunkLength] "
     "Chunk, " INSTANCE},
    {"280 TieredCompilation/Settings", 0, INSTANCE ", u32:TieredCompilationFlags Flags"},
    {"281 TieredCompilation/Pause", 0, INSTANCE},
    {"282 TieredCompilation/Resume", 0, INSTANCE ", u32 NewMethodCount"},
    {"283 TieredCompilation/BackgroundJitStart", 0, INSTANCE ", u32 PendingMethodCount"},
    {"284 TieredCompilation/BackgroundJitStop", 0,
     INSTANCE ", u32 PendingMethodCount, u32 JittedMethodCount"},
    {"297 JitInstrumentationData/InstrumentationData", 0,
     INSTANCE ", x32 MethodFlags, u32 DataSize, x64 MethodID, bytes[DataSize] Data"},
    {"298 JitInstrumentationData/InstrumentationDataVerbose", 0,
     INSTANCE
     ", x32 MethodFlags, u32 DataSize, x64 MethodID, x64 ModuleID, x32 MethodToken, " METHOD_NAMES
     "bytes[DataSize] Data"},

    {"149 Loader/ModuleDCStart, 150 Loader/ModuleDCStop", 0, MODULE, ROLE_MODULE},
    {"151 Loader/DomainModuleLoad", 0, DOMAIN_MODULE},
    {"152 Loader/ModuleLoad", 0, MODULE, ROLE_MODULE_LOAD},
    {"153 Loader/ModuleUnload", 0, MODULE, ROLE_MODULE_UNLOAD},
    {"154 Loader/AssemblyLoad, 155 Loader/AssemblyUnload", 0, ASSEMBLY_V0},
    {"154 Loader/AssemblyLoad, 155 Loader/AssemblyUnload", 1, ASSEMBLY_V1},
    {"156 Loader/AppDomainLoad, 157 Loader/AppDomainUnload", 0, DOMAIN},
    {"158 ClrPerfTrack/ModuleRangeLoad", 0, MODULE_RANGE},
    {"181 StrongNameVerification/Start, 182 StrongNameVerification/Stop", 0,
     "x32 VerificationFlags, x32 ErrorCode, wstr FullyQualifiedAssemblyName, " LATER_INSTANCE},
    {"183 AuthenticodeVerification/Start, 184 AuthenticodeVerification/Stop", 0,
     "x32 VerificationFlags, x32 ErrorCode, wstr ModulePath, " LATER_INSTANCE},
    {"290 AssemblyLoader/Start", 0, LOAD_REQUEST},
    {"291 AssemblyLoader/Stop", 0, LOAD_REQUEST ", bool Success, " LOAD_RESULT ", bool Cached"},
    {"292 AssemblyLoader/ResolutionAttempted", 0,
     INSTANCE ", wstr AssemblyName, u16:ResolutionStage Stage, wstr AssemblyLoadContext, "
              "u16:ResolutionResult Result, " LOAD_RESULT ", wstr ErrorMessage"},
    {"293 AssemblyLoader/AssemblyLoadContextResolvingHandlerInvoked", 0,
     INSTANCE ", wstr AssemblyName, wstr HandlerName, wstr AssemblyLoadContext, " LOAD_RESULT},
    {"294 AssemblyLoader/AppDomainAssemblyResolveHandlerInvoked", 0,
     INSTANCE ", wstr AssemblyName, wstr HandlerName, " LOAD_RESULT},
    {"295 AssemblyLoader/AssemblyLoadFromResolveHandlerInvoked", 0,
     INSTANCE ", wstr AssemblyName, bool IsTrackedLoad, wstr RequestingAssemblyPath, wstr "
              "ComputedRequestedAssemblyPath"},
    {"296 AssemblyLoader/KnownPathProbed", 0,
     INSTANCE ", wstr FilePath, u16 Source, hresult Result"},

    {"187 Runtime/Start", 0, RUNTIME},
    {"240 DebugIPCEvent/Start, 241 DebugIPCEvent/Stop, 242 DebugExceptionProcessing/Start, "
     "243 DebugExceptionProcessing/Stop",
     0, ""},
    {"270 EventSource", 0, "i32 EventID, wstr EventName, wstr EventSourceName, wstr Payload"},
    {"299 Profiler/Message", 0, INSTANCE ", wstr Message"},
    {"300 ExecutionCheckpoint", 0, CHECKPOINT},
    {0},
};

/* The phases of a collection, the thread pool's workers, a lock's release, and loaded methods. */
const uint16_t dotnet_stackless[] = {2,  3,  4,  5,  6,  7,  8,  9,   11,  12,  13,  14,  15, 50,
                                     51, 52, 53, 54, 55, 57, 91, 141, 142, 143, 144, 187, 0};

const struct class_layout dotnet_rundown_layouts[] = {
    {"0 ClrStack/Walk", 0, STACK, ROLE_MANAGED_STACK},
    {"10 GC/SettingsRundown", 0,
     "u64 HardLimit, u64 LOHThreshold, u64 PhysicalMemoryConfig, u64 Gen0MinBudgetConfig, "
     "u64 Gen0MaxBudgetConfig, u32 HighMemPercentConfig, x32 BitSettings, " INSTANCE},
    {"141 Method/DCStart, 142 Method/DCStop", 0, METHOD METHOD_END},
    {"143 Method/DCStartVerbose, 144 Method/DCStopVerbose", 0, NAMED_METHOD, ROLE_METHOD},
    {"145 Method/DCStartComplete, 146 Method/DCStopComplete, 147 Method/DCStartInit, 148 "
     "Method/DCStopInit",
     0, LATER_INSTANCE},
    {"149 Method/ILToNativeMapDCStart, 150 Method/ILToNativeMapDCStop", 0, CODE_MAP},
    {"151 Loader/DomainModuleDCStart, 152 Loader/DomainModuleDCStop", 0, DOMAIN_MODULE},
    {"153 Loader/ModuleDCStart, 154 Loader/ModuleDCStop", 0, MODULE, ROLE_MODULE},
    {"155 Loader/AssemblyDCStart, 156 Loader/AssemblyDCStop", 0, ASSEMBLY_V0},
    {"155 Loader/AssemblyDCStart, 156 Loader/AssemblyDCStop", 1, ASSEMBLY_V1},
    {"157 Loader/AppDomainDCStart, 158 Loader/AppDomainDCStop", 0, DOMAIN},
    {"159 Loader/ThreadDCStop", 0, THREAD},
    {"160 ClrPerfTrack/ModuleRangeDCStart, 161 ClrPerfTrack/ModuleRangeDCStop", 0, MODULE_RANGE},
    {"187 Runtime/Start", 0, RUNTIME},
    {"280 TieredCompilation/SettingsDCStart", 0, INSTANCE ", u32:TieredCompilationFlags Flags"},
    {"300 ExecutionCheckpoint", 0, CHECKPOINT},
    {0},
};

#define BINDING                                                                       \
    "u32 AppDomainID, u32 LoadContextID, u32 FromLoaderCache, u32 DynamicLoad, wstr " \
    "AssemblyCodebase, wstr AssemblyName, " INSTANCE

/* PerfView turns this provider on by default. Its security and COM events are left out. */
const struct class_layout dotnet_private_layouts[] = {
    {"151 ClrStack/Walk", 0, STACK, ROLE_MANAGED_STACK},
    {"1 GC/Decision", 0, "bool DoCompact, " LATER_INSTANCE},
    {"2 GC/Settings", 0,
     "u64 SegmentSize, u64 LargeObjectSegmentSize, bool ServerGC, " LATER_INSTANCE},
    {"3 GC/Optimized", 0,
     "u64 DesiredAllocation, u64 NewAllocation, u32 GenerationNumber, " LATER_INSTANCE},
    /* What follows the generations differs between runtimes that give the same version. */
    {"4 GC/PerHeapHistory", 2,
     "struct[4] Values, " GENERATION_SIZES
     "size Out, size NewAllocation, size SurvRate; bytes Undocumented"},
    {"5 GC/GlobalHeapHistory", 0, GLOBAL_HISTORY LATER_INSTANCE},
    {"6 GC/Join", 0, "u32 Heap, u32 JoinTime, u32 JoinType, " LATER_INSTANCE},
    {"7 GC/MarkStackRoots, 8 GC/MarkFinalizeQueueRoots, 9 GC/MarkHandles, 10 GC/MarkCards", 0,
     "u32 HeapNum, " LATER_INSTANCE},
    {"11 GC/BGCStart, 12 GC/BGC1stNonConStop, 13 GC/BGC1stConStop, 14 GC/BGC2ndNonConStart, "
     "15 GC/BGC2ndNonConStop, 16 GC/BGC2ndConStart, 17 GC/BGC2ndConStop, 18 GC/BGCPlanStop, "
     "19 GC/BGCSweepStop",
     0, INSTANCE},
    {"20 GC/BGCDrainMark", 0, "u64 Objects, " INSTANCE},
    {"21 GC/BGCRevisit", 0, "u64 Pages, u64 Objects, u32 IsLarge, " INSTANCE},
    {"22 GC/BGCOverflow", 0,
     "u64 Min, u64 Max, u64 Objects, u32 IsLarge, " INSTANCE ", ?u32 GenNumber"},
    {"23 GC/BGCAllocWaitStart, 24 GC/BGCAllocWaitStop", 0, "u32 Reason, " INSTANCE},
    {"25 GC/FullNotify", 0, "u32 GenNumber, u32 IsAlloc, " LATER_INSTANCE},
    {"26 GC/BGC1stSweepEnd", 0, "u32 GenNumber, " INSTANCE},
    {"192 GC/FinalizeObject", 0, "ptr TypeID, ptr ObjectID, " INSTANCE ", wstr TypeName"},
    {"194 GC/SetGCHandle", 0, HANDLE INSTANCE},
    {"195 GC/DestroyGCHandle", 0, "ptr HandleID, " INSTANCE},
    {"199 GC/PinPlugAtGCTime", 0, "ptr PlugStart, ptr PlugEnd, size GapBeforeSize, " INSTANCE},
    {"80 Startup/EEStartupStart, 81 Startup/EEStartupStop, 82 Startup/EEConfigSetupStart, "
     "83 Startup/EEConfigSetupStop, 84 Startup/LoadSystemBasesStart, 85 "
     "Startup/LoadSystemBasesStop, "
     "86 Startup/ExecExeStart, 87 Startup/ExecExeStop, 88 Startup/MainStart, 89 Startup/MainStop, "
     "90 Startup/ApplyPolicyStart, 91 Startup/ApplyPolicyStop, 92 Startup/LdLibShFolderStart, "
     "93 Startup/LdLibShFolderStop, 94 Startup/PrestubWorkerStart, 95 Startup/PrestubWorkerStop, "
     "96 Startup/GetInstallationStart, 97 Startup/GetInstallationStop, 98 "
     "Startup/OpenHModuleStart, "
     "99 Startup/OpenHModuleStop, 100 Startup/ExplicitBindStart, 101 Startup/ExplicitBindStop, "
     "102 Startup/ParseXmlStart, 103 Startup/ParseXmlStop, 104 Startup/InitDefaultDomainStart, "
     "105 Startup/InitDefaultDomainStop, 106 Startup/InitSecurityStart, 107 "
     "Startup/InitSecurityStop, "
     "108 Startup/AllowBindingRedirsStart, 109 Startup/AllowBindingRedirsStop, "
     "110 Startup/EEConfigSyncStart, 111 Startup/EEConfigSyncStop, 112 Startup/FusionBindingStart, "
     "113 Startup/FusionBindingStop, 114 Startup/LoaderCatchCallStart, 115 "
     "Startup/LoaderCatchCallStop, "
     "116 Startup/FusionInitStart, 117 Startup/FusionInitStop, 118 Startup/FusionAppCtxStart, "
     "119 Startup/FusionAppCtxStop, 120 Startup/Fusion2EEStart, 121 Startup/Fusion2EEStop, "
     "122 Startup/SecurityCatchCallStart, 123 Startup/SecurityCatchCallStop",
     0, LATER_INSTANCE},
    {"159 Binding/PolicyPhaseStart, 160 Binding/PolicyPhaseStop, 161 Binding/NgenPhaseStart, "
     "162 Binding/NgenPhaseStop, 163 Binding/LookupAndProbingPhaseStart, "
     "164 Binding/LookupAndProbingPhaseStop, 165 Binding/LoaderPhaseStart, 166 "
     "Binding/LoaderPhaseStop, "
     "167 Binding/PhaseStart, 168 Binding/PhaseStop, 169 Binding/DownloadPhaseStart, "
     "170 Binding/DownloadPhaseStop, 171 Binding/LoaderAssemblyInitPhaseStart, "
     "172 Binding/LoaderAssemblyInitPhaseStop, 173 Binding/LoaderMappingPhaseStart, "
     "174 Binding/LoaderMappingPhaseStop, 175 Binding/LoaderDeliverEventsPhaseStart, "
     "176 Binding/LoaderDeliverEventsPhaseStop",
     0, BINDING},
    {"188 NgenBinder/NgenBind", 0, INSTANCE ", u64 BindingID, u32 ReasonCode, wstr AssemblyName"},
    {"191 FailFast", 0,
     "wstr FailFastUserMessage, ptr FailedEIP, u32 OSExitCode, u32 ClrExitCode, " INSTANCE},
    {"196 Binding/FusionMessage", 0, INSTANCE ", bool Prepend, wstr Message"},
    {"197 Binding/FusionErrorCode", 0, INSTANCE ", u32 Category, u32 ErrorCode"},
    {"201 MulticoreJit/Common", 0,
     INSTANCE ", wstr String1, wstr String2, i32 Int1, i32 Int2, i32 Int3"},
    {"202 MulticoreJit/MethodCodeReturned", 0, INSTANCE ", x64 ModuleID, x64 MethodID"},
    {0},
};
