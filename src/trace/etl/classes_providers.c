/* Layouts of the kernel's manifest providers, Microsoft-Windows-Kernel-*, from Windows 7 to 11. */
#include "trace/etl/classes.h"

#define STARTED "pid ProcessID, time CreateTime, u32 ParentProcessID, u32 SessionID, "
#define STARTED_IMAGE                                                                    \
    "wstr ImageName, ?u32 ImageChecksum, u32 TimeDateStamp, wstr PackageFullName, wstr " \
    "PackageRelativeAppId, ?x32 SecurityMitigations"
#define STARTED_IN_SEQUENCE                                                                \
    "pid ProcessID, u64 ProcessSequenceNumber, time CreateTime, u32 ParentProcessID, u64 " \
    "ParentProcessSequenceNumber, u32 SessionID, x32 Flags, u32:TokenElevationType "       \
    "ProcessTokenElevationType, u32 "                                                      \
    "ProcessTokenIsElevated, plainsid MandatoryLabel, " STARTED_IMAGE
#define STOPPED                                                                                 \
    "time CreateTime, time ExitTime, u32 ExitCode, u32:TokenElevationType TokenElevationType, " \
    "u32 HandleCount, u64 "                                                                     \
    "CommitCharge, u64 CommitPeak, "
#define STOPPED_WITH_COUNTS                                                            \
    STOPPED "u64 CPUCycleCount, u32 ReadOperationCount, u32 WriteOperationCount, u32 " \
            "ReadTransferKiloBytes, u32 WriteTransferKiloBytes, u32 HardFaultCount, str ImageName"
#define THREAD                                                                            \
    "pid ProcessID, tid ThreadID, ptr StackBase, ptr StackLimit, ptr UserStackBase, ptr " \
    "UserStackLimit, ptr StartAddr, ptr Win32StartAddr, ptr TebBase, ?u32 SubProcessTag"
#define JOB "guid ContainerID, u32 JobID, "
#define RATE_CONTROL "19 PsIoRateControl/Start, 20 PsIoRateControl/Stop"
#define RATE(kind) "u64 " kind "Iops, u64 " kind "Bandwidth, u64 " kind "TimePercent, "
#define RATES \
    "u32 JobID, ptr IoRateControl, " RATE("Max") RATE("Reservation") RATE("CriticalReservation")
#define RATES_END "x32 ControlFlags, wstr VolumeName, status StatusCode"

const struct class_layout process_provider_layouts[] = {
    {"1 ProcessStart/Start", 0, STARTED "wstr ImageName", ROLE_PROCESS_START},
    {"1 ProcessStart/Start", 1, STARTED "x32 Flags, " STARTED_IMAGE, ROLE_PROCESS_START},
    {"1 ProcessStart/Start", 3, STARTED_IN_SEQUENCE, ROLE_PROCESS_START},
    {"2 ProcessStop/Stop", 0, "pid ProcessID, " STOPPED "str ImageName", ROLE_PROCESS_HINT},
    {"2 ProcessStop/Stop", 1, "pid ProcessID, " STOPPED_WITH_COUNTS, ROLE_PROCESS_HINT},
    {"2 ProcessStop/Stop", 2, "pid ProcessID, u64 ProcessSequenceNumber, " STOPPED_WITH_COUNTS,
     ROLE_PROCESS_HINT},
    {"15 ProcessRundown", 0, STARTED "x32 Flags, " STARTED_IMAGE, ROLE_PROCESS},
    {"15 ProcessRundown", 1, STARTED_IN_SEQUENCE, ROLE_PROCESS},
    {"3 ThreadStart/Start", 0, THREAD},
    {"4 ThreadStop/Stop", 0, THREAD ", u64 CycleTime"},
    {"5 ImageLoad, 6 ImageUnload", 0,
     "ptr ImageBase, size ImageSize, pid ProcessID, u32 ImageCheckSum, u32 TimeDateStamp, ptr "
     "DefaultBase, wstr ImageName"},
    {"7 CpuBasePriorityChange, 8 CpuPriorityChange, 9 PagePriorityChange, 10 IoPriorityChange", 0,
     "pid ProcessID, tid ThreadID, u8 OldPriority, u8 NewPriority"},
    {"11 ProcessFreeze/Start, 12 ProcessFreeze/Stop", 0, "pid FrozenProcessID, ?time CreateTime"},
    {"13 JobStart/Start, 14 JobTerminate/Stop", 0, JOB "status StatusCode"},
    {"17 PsDiskIoAttribution/Start, 18 PsDiskIoAttribution/Stop", 0,
     "u32 JobID, ptr DiskIoAttribution, status StatusCode"},
    {RATE_CONTROL, 0,
     "u32 JobID, ptr IoRateControl, u32 ControlType, u32 RateType, u32 RateAmount, status "
     "StatusCode"},
    {RATE_CONTROL, 1, RATES RATES_END},
    {RATE_CONTROL, 2, RATES RATE("SoftMax") RATES_END},
    {"21 ThreadWorkOnBehalfUpdate", 0, "u32 OldWorkOnBehalfThreadID, u32 NewWorkOnBehalfThreadID"},
    {"22 JobServerSiloStateChange", 0, JOB "u16 State"},
    {"23 ServerSiloCreateCallback/Start, 25 ServerSiloTerminateCallback/Start, 26 "
     "ServerSiloTerminateCallback/Stop",
     0, JOB "wstr MonitorName"},
    {"24 ServerSiloCreateCallback/Stop", 0, JOB "status Status, wstr MonitorName"},
    {"27 ProcessInPrivateSet", 0, "wstr ProcessName, pid ProcessID"},
    {0},
};

/* Version 1 moved the thread from second place to after the last pointer. */
#define FILE_EVENTS(events, before, pointers, after, role)                                       \
    {events, 0, before "ptr Irp, size ThreadId, ptr FileObject" pointers after, role},           \
    {                                                                                            \
        events, 1, before "ptr Irp, ptr FileObject" pointers ", tid IssuingThreadId" after, role \
    }
#define KEY ", ptr FileKey"
#define KEY_AND_INFORMATION KEY ", ptr ExtraInformation"

const struct class_layout file_provider_layouts[] = {
    {"10 NameCreate, 11 NameDelete", 0, "ptr FileKey, wstr FileName", ROLE_FILE_NAME},
    FILE_EVENTS("12 Create, 30 CreateNewFile", "", "",
                ", x32 CreateOptions, x32 CreateAttributes, x32 ShareAccess, wstr FileName",
                ROLE_FILE_OPEN),
    FILE_EVENTS("13 Cleanup, 14 Close", "", KEY, "", ROLE_NONE),
    FILE_EVENTS("21 Flush", "", KEY, "", ROLE_FILE_START),
    FILE_EVENTS("15 Read, 16 Write", "u64 ByteOffset, ", KEY,
                ", u32 IOSize, x32 IOFlags, ?x32 ExtraFlags", ROLE_FILE_START),
    FILE_EVENTS(
        "17 SetInformation, 18 SetDelete, 19 Rename, 22 QueryInformation, 23 FSCTL, 29 SetLink, "
        "31 SetSecurity, 32 QuerySecurity, 33 SetEA, 34 QueryEA",
        "", KEY_AND_INFORMATION, ", u32 InfoClass", ROLE_NONE),
    FILE_EVENTS("20 DirEnum, 25 DirNotify", "", KEY,
                ", u32 Length, u32 InfoClass, u32 FileIndex, wstr FileName", ROLE_NONE),
    FILE_EVENTS("26 DeletePath, 27 RenamePath, 28 SetLinkPath", "", KEY_AND_INFORMATION,
                ", u32 InfoClass, wstr FilePath", ROLE_NONE),
    {"24 OperationEnd", 0, "ptr Irp, ptr ExtraInformation, status Status", ROLE_FILE_END},
    {0},
};

const struct class_layout disk_provider_layouts[] = {
    {"10 Read, 11 Write", 0,
     "u32 DiskNumber, x32 IrpFlags, u32 TransferSize, u32 Reserved, u64 ByteOffset, ptr "
     "FileObject, "
     "ptr IORequestPacket, u64 HighResResponseTime",
     ROLE_DISK_END},
    {"14 Flush", 0, "u32 DiskNumber, x32 IrpFlags, u64 HighResResponseTime, ptr IORequestPacket",
     ROLE_DISK_END},
    {0},
};

#define SEQUENCE ", u32 seqnum, u32 connid"
#define SENT ", u32 startime, u32 endtime" SEQUENCE
#define OPTIONS                                                                       \
    ", u16 mss, u16 sackopt, u16 tsopt, u16 wsopt, u32 rcvwin, u16 rcvwinscale, u16 " \
    "sndwinscale" SEQUENCE

const struct class_layout network_provider_layouts[] = {
    {"10 TcpIp/SendIPV4", 0, IPV4_TRANSFER SENT, ROLE_TCP},
    {"26 TcpIp/SendIPV6", 0, IPV6_TRANSFER SENT, ROLE_TCP},
    {"11 TcpIp/RecvIPV4", 0, IPV4_TRANSFER SEQUENCE, ROLE_TCP},
    {"27 TcpIp/RecvIPV6", 0, IPV6_TRANSFER SEQUENCE, ROLE_TCP},
    {"13 TcpIp/DisconnectIPV4, 14 TcpIp/RetransmitIPV4, 16 TcpIp/ReconnectIPV4, 18 "
     "TcpIp/TCPCopyIPV4",
     0, IPV4_TRANSFER SEQUENCE},
    {"29 TcpIp/DisconnectIPV6, 30 TcpIp/RetransmitIPV6, 32 TcpIp/ReconnectIPV6, 34 "
     "TcpIp/TCPCopyIPV6",
     0, IPV6_TRANSFER SEQUENCE},
    {"12 TcpIp/ConnectIPV4, 15 TcpIp/AcceptIPV4", 0, IPV4_TRANSFER OPTIONS},
    {"28 TcpIp/ConnectIPV6, 31 TcpIp/AcceptIPV6", 0, IPV6_TRANSFER OPTIONS},
    {"42 UdpIp/SendIPV4, 43 UdpIp/RecvIPV4", 0, IPV4_TRANSFER SEQUENCE, ROLE_UDP},
    {"58 UdpIp/SendIPV6, 59 UdpIp/RecvIPV6", 0, IPV6_TRANSFER SEQUENCE, ROLE_UDP},
    {"17 TcpIp/Fail, 49 UdpIp/Fail", 0, "u16 Proto, u16 FailureCode"},
    {0},
};

#define OUTCOME "ptr KeyObject, status Status, "
#define INFORMATION "u32 InfoClass, u32 DataSize, wstr KeyName, "
#define CAPTURED "u16 CapturedDataSize, bytes[CapturedDataSize] CapturedData"

const struct class_layout registry_provider_layouts[] = {
    {"1 CreateKey, 2 OpenKey", 0,
     "ptr BaseObject, " OUTCOME
     "u32:RegistryDisposition Disposition, wstr BaseName, wstr RelativeName"},
    {"3 DeleteKey, 12 FlushKey, 13 CloseKey, 14 QuerySecurityKey, 15 SetSecurityKey", 0,
     OUTCOME "wstr KeyName"},
    {"4 QueryKey, 11 SetInformationKey", 0, OUTCOME INFORMATION CAPTURED},
    {"5 SetValueKey", 0,
     OUTCOME
     "u32:RegistryType Type, u32 DataSize, wstr KeyName, wstr ValueName, " CAPTURED
     ", u32:RegistryType PreviousDataType, u32 PreviousDataSize, u16 PreviousDataCapturedSize, "
     "bytes[PreviousDataCapturedSize] PreviousData"},
    {"6 DeleteValueKey", 0, OUTCOME "wstr KeyName, wstr ValueName"},
    {"7 QueryValueKey", 0, OUTCOME INFORMATION "wstr ValueName, " CAPTURED},
    {"8 EnumerateKey, 9 EnumerateValueKey", 0, OUTCOME "u32 Index, " INFORMATION CAPTURED},
    {"10 QueryMultipleValueKey", 0, OUTCOME "u32 EntryCount, u32 DataSize, wstr KeyName"},
    {"16 HiveMount/Start, 23 HiveFlush/BecameActiveFlusher, 28 HiveFlush/BoostedActiveFlusher, "
     "29 HiveFlush/StartWaitForActive, 30 HiveFlush/FinishWaitForActive, 32 Shutdown/Start, "
     "33 Shutdown/Start, 34 Shutdown/FlushStart, 35 Shutdown/FlushStop, 36 Shutdown/Stop, "
     "42 HiveSave/FileCopied, 43 HiveSave/TreeCopied, 44 HiveSave/FileWritten",
     0, ""},
    {"17 HiveMount/BaseFileMounted", 0, "wstr HiveFilePath, u32 FileSize"},
    {"18 HiveMount/LogEntryApplied", 0, "u32 TotalEntrySize, u32 BytesRecovered"},
    {"19 HiveMount/Stop, 21 HiveUnload/Stop, 31 HiveFlush/Stop, 38 HiveLoad/Stop, 40 "
     "HiveRestore/Stop, 45 HiveSave/Stop",
     0, "status StatusCode"},
    {"20 HiveUnload/Start, 22 HiveFlush/Start", 0,
     "wstr HiveFilePath, wstr HiveMountPoint, ?x32 FlushFlags"},
    {"24 HiveFlush/GatheredLogData, 25 HiveFlush/GatheredPrimaryData", 0, "u32 BytesGathered"},
    {"26 HiveFlush/WroteLogFile, 27 HiveFlush/WrotePrimaryFile", 0,
     "u32 WritesIssued, u32 BytesWritten"},
    {"37 HiveLoad/Start, 39 HiveRestore/Start", 0, "wstr SourceFile, x32 Flags"},
    {"41 HiveSave/Start", 0, "wstr SourceKeyPath"},
    {0},
};
