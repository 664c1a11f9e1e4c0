/* Layouts of the kernel's events about processes, threads, images, samples, stacks and memory. */
#include "trace/etl/classes.h"

#define ENDS "2 End, 3 DCStart, 4 DCEnd"

#define PROCESS_IDS \
    "ptr UniqueProcessKey, pid ProcessId, u32 ParentId, i32 SessionId, i32 ExitStatus, "
#define PROCESS_NAMES "sid UserSID, str ImageFileName, wstr CommandLine"
#define PROCESS_V1                                                                            \
    "ptr PageDirectoryBase, pid ProcessId, u32 ParentId, i32 SessionId, i32 ExitStatus, sid " \
    "UserSID, str ImageFileName"
#define PROCESS_V2 PROCESS_IDS PROCESS_NAMES
#define PROCESS_V3 PROCESS_IDS "ptr DirectoryTableBase, " PROCESS_NAMES
#define PROCESS_V4                                                  \
    PROCESS_IDS "ptr DirectoryTableBase, x32 Flags, " PROCESS_NAMES \
                ", wstr PackageFullName, wstr ApplicationId, ?time ExitTime"
#define PROCESS(version, fields)                                                             \
    {"1 Start", version, fields, ROLE_PROCESS_START}, {ENDS, version, fields, ROLE_PROCESS}, \
    {                                                                                        \
        "39 Defunct", version, fields, ROLE_PROCESS_HINT                                     \
    }

#define IMAGE_V1 "ptr ImageBase, size ImageSize, pid ProcessId, wstr FileName"
#define IMAGE_START \
    "ptr ImageBase, size ImageSize, pid ProcessId, u32 ImageChecksum, u32 TimeDateStamp, "
#define IMAGE_END \
    "ptr DefaultBase, u32 Reserved1, u32 Reserved2, u32 Reserved3, u32 Reserved4, wstr FileName"
#define IMAGE_V2 IMAGE_START "u32 Reserved0, " IMAGE_END
#define IMAGE_V3 IMAGE_START "u8 SignatureLevel, u8 SignatureType, u16 Reserved0, " IMAGE_END
#define IMAGE(version, fields)                            \
    {"10 Load", version, fields, ROLE_IMAGE_LOAD},        \
        {"2 Unload", version, fields, ROLE_IMAGE_UNLOAD}, \
    {                                                     \
        "3 DCStart, 4 DCEnd", version, fields, ROLE_IMAGE \
    }

const struct class_layout process_layouts[] = {
    PROCESS(1, PROCESS_V1),
    PROCESS(2, PROCESS_V2),
    PROCESS(3, PROCESS_V3),
    PROCESS(4, PROCESS_V4),
    /* The kernel writes these into the process group. */
    {"10 Image/Load", 1, IMAGE_V1, ROLE_IMAGE_LOAD},
    {"10 Image/Load", 2, IMAGE_V2, ROLE_IMAGE_LOAD},
    {"10 Image/Load", 3, IMAGE_V3, ROLE_IMAGE_LOAD},
    {"11 Terminate", 2, "pid ProcessId"},
    {"32 PerfCtr, 33 PerfCtrRundown", 2,
     "pid ProcessId, u32 PageFaultCount, u32 HandleCount, u32 Reserved, size PeakVirtualSize, size "
     "PeakWorkingSetSize, size PeakPagefileUsage, size QuotaPeakPagedPoolUsage, size "
     "QuotaPeakNonPagedPoolUsage, size VirtualSize, size WorkingSetSize, size PagefileUsage, size "
     "QuotaPagedPoolUsage, size QuotaNonPagedPoolUsage, size PrivatePageCount",
     ROLE_PROCESS_COUNTERS},
    {"35 InSwap", 2, "ptr DirectoryTableBase, pid ProcessId"},
    {"48 WakeChargeUser, 49 WakeChargeExecution, 50 WakeChargeKernel, 51 "
     "WakeChargeInstrumentation, 52 WakeChargePreserveProcess, 64 WakeReleaseUser, 65 "
     "WakeReleaseExecution, 66 WakeReleaseKernel, 67 WakeReleaseInstrumentation, 68 "
     "WakeReleasePreserveProcess, 80 WakeDropUser, 81 WakeDropExecution, 82 WakeDropKernel, 83 "
     "WakeDropInstrumentation, 84 WakeDropPreserveProcess",
     2, "ptr Object, ptr Tag, u32 ProcessId, u32 Count"},
    {"96 WakeEventUser, 97 WakeEventExecution, 98 WakeEventKernel, 99 WakeEventInstrumentation", 2,
     "ptr Object"},
    {0},
};

const struct class_layout image_layouts[] = {
    IMAGE(1, IMAGE_V1),
    IMAGE(2, IMAGE_V2),
    IMAGE(3, IMAGE_V3),
    {"33 KernelBase", 2, "ptr ImageBase"},
    {"34 HypercallPage", 2, "ptr HypercallPageVa"},
    {"212 DllSearchResults", 3,
     "x32 LdrLoadFlags, x32 LdrSearchFlags, x32 SearchInfo, u32 LoadReason, wstr FullDllName"},
    {"213 PathSearchResults", 3,
     "x32 SearchInfo, wstr Cwd, wstr AppDir, wstr DllDir, wstr DllLoadDir"},
    {0},
};

#define THREAD_STACKS                                                                      \
    "pid ProcessId, tid TThreadId, ptr StackBase, ptr StackLimit, ptr UserStackBase, ptr " \
    "UserStackLimit, "
#define THREAD_V1 THREAD_STACKS "ptr StartAddr, ptr Win32StartAddr, i8 WaitMode"
#define THREAD_V2 THREAD_STACKS "ptr StartAddr, ptr Win32StartAddr, ptr TebBase, u32 SubProcessTag"
/* Windows 10 added the name and kept the version. */
#define THREAD_V3                                                                         \
    THREAD_STACKS "ptr Affinity, ptr Win32StartAddr, ptr TebBase, u32 SubProcessTag, u8 " \
                  "BasePriority, u8 PagePriority, u8 IoPriority, u8 ThreadFlags, ?wstr ThreadName"
#define SWITCH_START \
    "tid NewThreadId, u32 OldThreadId, i8 NewThreadPriority, i8 OldThreadPriority, "
#define SWITCH_END \
    "i8 OldThreadState, i8 OldThreadWaitIdealProcessor, ?u32 NewThreadWaitTime, ?u32 Reserved"

const struct class_layout thread_layouts[] = {
    {"1 Start", 1, THREAD_V1, ROLE_THREAD_START},
    {"3 DCStart", 1, THREAD_V1, ROLE_THREAD},
    {"2 End, 4 DCEnd", 1, "pid ProcessId, tid TThreadId", ROLE_THREAD},
    {"1 Start", 2, THREAD_V2, ROLE_THREAD_START},
    {ENDS, 2, THREAD_V2, ROLE_THREAD},
    {"1 Start", 3, THREAD_V3, ROLE_THREAD_START},
    {ENDS, 3, THREAD_V3, ROLE_THREAD},
    {"72 SetName", 2, "pid ProcessId, tid ThreadId, wstr ThreadName", ROLE_THREAD_START},
    {"36 CSwitch", 1,
     SWITCH_START "i8 NewThreadQuantum, i8 OldThreadQuantum, i8 OldThreadWaitReason, i8 "
                  "OldThreadWaitMode, " SWITCH_END,
     ROLE_SWITCH},
    {"36 CSwitch", 2,
     SWITCH_START
     "u8 PreviousCState, i8 SpareByte, i8 OldThreadWaitReason, i8 OldThreadWaitMode, " SWITCH_END,
     ROLE_SWITCH},
    {"36 CSwitch", 3,
     SWITCH_START
     "u8 PreviousCState, i8 SpareByte, i8 OldThreadWaitReason, i8 ThreadFlags, " SWITCH_END,
     ROLE_SWITCH},
    /* Windows 11 24H2 added four bytes, which are not documented. */
    {"36 CSwitch", 5,
     SWITCH_START
     "u8 PreviousCState, i8 SpareByte, i8 OldThreadWaitReason, i8 ThreadFlags, " SWITCH_END
     ", ?x32 Reserved2",
     ROLE_SWITCH},
    {"37 CompCS", 2, "i64 FirstTimeStamp, u32[16] ThreadIds, i8[16] BasePriorities, bytes Switches",
     ROLE_COMPACT_SWITCHES},
    {"41 SpinLock", 2,
     "ptr SpinLockAddress, ptr CallerAddress, u64 AcquireTime, u64 ReleaseTime, u32 "
     "WaitTimeInCycles, u32 SpinCount, tid ThreadId, u32 InterruptCount, u8 Irql, u8 AcquireDepth, "
     "u8 Flag, bytes Reserved"},
    {"48 SetPriority, 49 SetBasePriority, 51 SetPagePriority, 52 SetIoPriority", 3,
     "u32 ThreadId, u8 OldPriority, u8 NewPriority, u16 Reserved"},
    {"50 ReadyThread", 2,
     "tid TThreadId, i8 AdjustReason, i8 AdjustIncrement, i8 Flag, i8 Reserved", ROLE_READY},
    {"53 ThreadAffinity", 2, "ptr Affinity, u32 ThreadId, u16 Group, u16 Reserved"},
    {"57 WorkerThread", 1, "tid TThreadId, u64 StartTime, ptr ThreadRoutine"},
    {"60 AntiStarvationBoost", 2, "u32 ThreadId, u16 ProcessorIndex, u8 Priority, u8 Reserved"},
    {"61 ThreadMigration", 2,
     "u32 ThreadId, u16 SourceProcessorIndex, u16 TargetProcessorIndex, u8 Priority, u8 "
     "IdealProcessorAdjust, u16 OldIdealProcessorIndex"},
    {"62 KernelQueueEnqueue", 2, "ptr Entry, u32 ThreadId"},
    {"63 KernelQueueDequeue", 2, "u32 ThreadId, u32 EntryCount, ptr[*] Entries"},
    {"64 WorkItemStart, 65 WorkItemEnd", 2, "ptr CallbackRoutine"},
    {"66 AutoBoostSetFloor", 2,
     "ptr Lock, u32 ThreadId, u8 NewCpuPriorityFloor, u8 OldCpuPriority, u8 IoPriorities, u8 "
     "BoostFlags"},
    {"67 AutoBoostClearFloor", 2, "ptr LockAddress, u32 ThreadId, x32 BoostBitmap"},
    {"68 AutoBoostEntryExhaustion", 2, "ptr LockAddress, u32 ThreadId"},
    {"69 SubProcessTagChanged", 2, "u32 OldTag, u32 NewTag"},
    {0},
};

#define INTERRUPT "u64 InitialTime, ptr Routine, u8 ReturnValue, u16 Vector, u8 Reserved"

const struct class_layout perfinfo_layouts[] = {
    {"34 Mark", 0, "str Message, ?bytes[2] Padding"},
    /* Flags: bit 0 in a DPC, bit 1 in an ISR, and from bit 3 the priority. */
    {"46 SampleProf", 1, "ptr InstructionPointer, tid ThreadId, u16 Count, ?x8 Flags, ?u8 Rank",
     ROLE_SAMPLE},
    {"47 PmcCounterProf", 2,
     "ptr InstructionPointer, tid ThreadId, u16 ProfileSource, u16 Reserved", ROLE_SAMPLE},
    {"48 PmcCtrConfig", 2, "u32 CounterCount, wstrs[CounterCount] CounterName"},
    {"50 ISR-MSI", 2, INTERRUPT ", u32 MessageNumber"},
    {"51 SysClEnter", 2, "ptr SysCallAddress"},
    {"52 SysClExit", 2, "status SysCallNtStatus"},
    {"58 DebuggerEnabled", 2, ""},
    {"66 ThreadedDPC, 68 DPC, 69 TimerDPC, 70 IOTimer", 1, "u64 InitialTime, ptr Routine"},
    {"67 ISR, 95 ISR-PASS", 1, "u64 InitialTime, ptr Routine, u32 ReturnValue"},
    {"67 ISR, 95 ISR-PASS", 2, INTERRUPT},
    {"72 SetInterval, 73 CollectionStart, 74 CollectionEnd", 2,
     "u32 Source, u32 NewInterval, u32 OldInterval, ?wstr SourceName", ROLE_INTERVAL},
    {"75 SpinLockConfigStart, 76 SpinLockConfigEnd", 2,
     "u32 SpinLockSpinThreshold, u32 SpinLockContentionSampleRate, u32 SpinLockAcquireSampleRate, "
     "?u32 SpinLockHoldThreshold"},
    {"92 ISR-Unexpected", 2, "u16 Vector"},
    {"93 IoStartTimer, 94 IoStopTimer", 2, "ptr DeviceObject, ptr TimerRoutine"},
    {"96 WdfISR, 97 WdfPassiveISR, 98 WdfDPC, 103 WdfWorkItem", 2, "ptr Routine"},
    {"104 SetKTimer2, 105 ExpireKTimer2", 2,
     "u64 DueTime, u64 MaximumDueTime, u64 Period, ptr Timer, ptr Callback, ptr CallbackContext, "
     "x8 TimerFlags"},
    {"106 CancelKTimer2", 2, "ptr Timer"},
    {"107 DisableKTimer2, 108 FinalizeKTimer2", 2,
     "ptr Timer, ptr DisableCallback, ptr DisableContext, ?x8 TimerFlags"},
    {"114 Hypercall", 2, "u32 CallCode, u8 IsFast, u8 IsNested"},
    {0},
};

#define STACK_OWNER "u64 EventTimeStamp, pid StackProcess, tid StackThread, "

const struct class_layout stack_layouts[] = {
    {"32 Stack", 0, STACK_OWNER "ptr[*] Stack", ROLE_STACK},
    {"34 KeyCreate", 0, "ptr StackKey, ptr[*] Stack"},
    {"35 KeyDelete, 36 KeyRundown", 0, "ptr StackKey, ptr[*] Stack", ROLE_STACK_DEFINITION},
    {"37 KeyKernel, 38 KeyUser", 0, STACK_OWNER "ptr StackKey", ROLE_STACK_REFERENCE},
    {0},
};

#define FAULT "ptr VirtualAddress, ptr ProgramCounter"
#define HEAP_RANGES "ptr HeapHandle, x32 HRFlags, pid HRPid, u32 HRRangeCount, "
#define REGION "ptr BaseAddress, size RegionSize, pid ProcessId, x32 Flags"

const struct class_layout memory_layouts[] = {
    {"10 TransitionFault, 11 DemandZeroFault, 12 CopyOnWrite, 13 GuardPageFault", 0, FAULT,
     ROLE_SOFT_FAULT},
    {"14 HardPageFault, 15 AccessViolation", 0, FAULT},
    {"32 HardFault", 0,
     "u64 InitialTime, u64 ReadOffset, ptr VirtualAddress, ptr FileObject, tid TThreadId, u32 "
     "ByteCount",
     ROLE_HARD_FAULT},
    {"98 VirtualAlloc", 2, REGION, ROLE_VIRTUAL_ALLOC},
    {"99 VirtualFree", 2, REGION, ROLE_VIRTUAL_FREE},
    {"100 HRRundown", 2, HEAP_RANGES "struct[HRRangeCount] Ranges, ptr HRAddress, size HRSize"},
    {"100 HRRundown", 3,
     HEAP_RANGES "u32 Reserved, struct[HRRangeCount] Ranges, ptr HRAddress, size HRSize"},
    {"101 HRCreate", 2, "ptr HeapHandle, size FirstRangeSize, x32 HRCreateFlags"},
    {"102 HRReserve, 103 HRRelease", 2, "ptr HeapHandle, ptr HRAddress, size HRSize"},
    {"104 HRDestroy", 2, "ptr HeapHandle"},
    {"105 ImageLoadBacked", 2, "ptr FileObject, x32 DeviceChar, x16 FileChar, x16 LoadFlags"},
    {"127 VirtualRotate, 134 MemResetInfo", 2, "ptr BaseAddress, size SizeInBytes, x32 Flags"},
    {"128 VirtualAllocDCStart", 2, REGION ", ?size CommitSizeInBytes", ROLE_VIRTUAL_ALLOC},
    {"129 VirtualAllocDCEnd", 2, REGION ", ?size CommitSizeInBytes"},
    {0},
};

#define POOL_BLOCK "u32 Type, str[4] Tag, size NumberOfBytes, ptr Entry"

const struct class_layout pool_layouts[] = {
    {"32 PoolAllocation, 34 PoolFree", 2, POOL_BLOCK},
    {"33 SessionPoolAllocation, 35 SessionPoolFree", 2, POOL_BLOCK ", u32 SessionId"},
    {0},
};

const struct class_layout heap_layouts[] = {
    {"32 Create", 2,
     "ptr HeapHandle, x32 HeapFlags, ?size ReserveSize, size CommitSize, size AllocatedSize"},
    {"33 Alloc", 2, "ptr HeapHandle, size AllocSize, ptr AllocAddress, u32 SourceId"},
    {"34 ReAlloc", 2,
     "ptr HeapHandle, ptr NewAllocAddress, ptr OldAllocAddress, size NewAllocSize, size "
     "OldAllocSize, u32 SourceId"},
    {"35 Destroy", 2, "ptr HeapHandle"},
    {"36 Free", 2, "ptr HeapHandle, ptr FreeAddress, u32 SourceId"},
    {0},
};

const struct class_layout object_layouts[] = {
    {"32 CreateHandle, 33 CloseHandle", 2,
     "ptr Object, x32 Handle, u16 ObjectType, ?wstr ObjectName"},
    {"34 DuplicateHandle", 2,
     "ptr Object, x32 SourceHandle, x32 TargetHandle, u32 TargetProcessId, u16 ObjectType, ?u32 "
     "SourceProcessId"},
    {"36 TypeDCStart, 37 TypeDCEnd", 2, "u16 ObjectType, u16 Reserved, wstr TypeName"},
    {"38 HandleDCStart, 39 HandleDCEnd", 2,
     "ptr Object, pid ProcessId, x32 Handle, u16 ObjectType, ?wstr ObjectName"},
    {"48 CreateObject, 49 DeleteObject", 2, "ptr Object, u16 ObjectType"},
    {"50 ReferenceObject, 51 DereferenceObject", 2, "ptr Object, str[4] Tag, u32 Count"},
    {0},
};

const struct class_layout alpc_layouts[] = {
    {"33 SendMessage, 34 ReceiveMessage, 35 WaitForReply", 2, "u32 MessageID"},
    {"36 WaitForNewMessage", 2, "u32 IsServerPort, wstr PortName"},
    {"37 Unwait", 2, "status Status"},
    {0},
};

const struct class_layout debugger_layouts[] = {
    {"32 DebugPrint", 2, "u32 Component, u32 Level, str Message"},
    {0},
};
