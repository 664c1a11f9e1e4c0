/* Layouts of the kernel's events about disks, files, the network and the registry. */
#include "trace/etl/classes.h"

#define TRANSFER                                                                         \
    "u32 DiskNumber, x32 IrpFlags, u32 TransferSize, u32 Reserved, u64 ByteOffset, ptr " \
    "FileObject, "

const struct class_layout disk_layouts[] = {
    {"10 Read, 11 Write", 1, TRANSFER "u64 HighResResponseTime", ROLE_DISK_END},
    {"10 Read, 11 Write, 55 OpticalRead, 56 OpticalWrite", 2,
     TRANSFER "ptr Irp, u64 HighResResponseTime, ?tid IssuingThreadId", ROLE_DISK_END},
    {"12 ReadInit, 13 WriteInit, 15 FlushInit, 58 OpticalReadInit, 59 OpticalWriteInit, 60 "
     "OpticalFlushInit",
     2, "ptr Irp, ?u32 IssuingThreadId", ROLE_DISK_START},
    {"14 FlushBuffers, 57 OpticalFlushBuffers", 2,
     "u32 DiskNumber, x32 IrpFlags, u64 HighResResponseTime, ptr Irp, ?tid IssuingThreadId",
     ROLE_DISK_END},
    {"34 DrvMjFnCall", 2,
     "u32 MajorFunction, u32 MinorFunction, ptr RoutineAddr, ptr FileObject, ptr Irp, u32 "
     "UniqMatchId"},
    {"35 DrvMjFnRet, 53 DrvComplReqRet", 2, "ptr Irp, u32 UniqMatchId"},
    {"37 DrvComplRout", 2, "ptr Routine, ptr IrpPtr, u32 UniqMatchId"},
    {"52 DrvComplReq", 2, "ptr RoutineAddr, ptr Irp, u32 UniqMatchId"},
    {0},
};

const struct class_layout split_io_layouts[] = {
    {"32 VolMgr", 2, "ptr ParentIrp, ptr ChildIrp"},
    {0},
};

#define SIMPLE_OPERATIONS "65 Cleanup, 66 Close"
#define INFO_OPERATIONS "69 SetInfo, 70 Delete, 71 Rename, 74 QueryInfo, 75 FSControl"
#define REQUEST_V2 "ptr IrpPtr, size TTID, ptr FileObject, "
#define REQUEST_V3 "ptr IrpPtr, ptr FileObject, ptr FileKey, "
#define CREATION "x32 CreateOptions, x32 FileAttributes, x32 ShareAccess, wstr OpenPath"
#define LISTING "u32 Length, u32 InfoClass, u32 FileIndex, wstr FileName"
#define FILTER                                                                                \
    "ptr RoutineAddr, ptr FileObject, ptr FileContext, ptr IrpPtr, ptr CallbackDataPtr, u32 " \
    "MajorFunction"

const struct class_layout file_layouts[] = {
    {"0 Name, 32 FileCreate, 35 FileDelete, 36 FileRundown", 0, "ptr FileObject, wstr FileName",
     ROLE_FILE_NAME},
    {"37 MapFile, 38 UnmapFile, 39 MapFileDCStart, 40 MapFileDCEnd", 2,
     "ptr ViewBase, ptr FileObject, x64 MiscInfo, size ViewSize, pid ProcessId"},
    {"37 MapFile, 38 UnmapFile, 39 MapFileDCStart, 40 MapFileDCEnd", 3,
     "ptr ViewBase, ptr FileObject, x64 MiscInfo, size ViewSize, u64 ByteOffset, pid ProcessId"},
    {"64 Create", 2, REQUEST_V2 CREATION, ROLE_FILE_OPEN},
    {"64 Create", 3, "ptr IrpPtr, ptr FileObject, tid TTID, " CREATION, ROLE_FILE_OPEN},
    {SIMPLE_OPERATIONS, 2, REQUEST_V2 "ptr FileKey"},
    {SIMPLE_OPERATIONS, 3, REQUEST_V3 "tid TTID"},
    {"73 Flush", 2, REQUEST_V2 "ptr FileKey", ROLE_FILE_START},
    {"73 Flush", 3, REQUEST_V3 "tid TTID", ROLE_FILE_START},
    {"67 Read, 68 Write", 2, "u64 Offset, " REQUEST_V2 "ptr FileKey, u32 IoSize, x32 IoFlags",
     ROLE_FILE_START},
    {"67 Read, 68 Write", 3,
     "u64 Offset, " REQUEST_V3 "tid TTID, u32 IoSize, x32 IoFlags, ?x32 ExtraFlags",
     ROLE_FILE_START},
    {INFO_OPERATIONS, 2, REQUEST_V2 "ptr FileKey, ptr ExtraInfo, u32 InfoClass"},
    {INFO_OPERATIONS, 3, REQUEST_V3 "ptr ExtraInfo, tid TTID, u32 InfoClass"},
    {"72 DirEnum, 77 DirNotify", 2, REQUEST_V2 "ptr FileKey, " LISTING},
    {"72 DirEnum, 77 DirNotify", 3, REQUEST_V3 "tid TTID, " LISTING},
    {"76 OperationEnd", 2, "ptr IrpPtr, ptr ExtraInfo, status NtStatus", ROLE_FILE_END},
    {"79 DeletePath, 80 RenamePath, 81 SetLinkPath", 3,
     REQUEST_V3 "ptr ExtraInfo, tid TTID, u32 InfoClass, wstr FileName"},
    {"96 PreOpInit, 97 PostOpInit", 3, FILTER},
    {"98 PreOpCompletion, 99 PostOpCompletion", 3, "u64 InitialTime, " FILTER},
    {"100 PreOpFailure, 101 PostOpFailure", 3, FILTER ", status Status"},
    {0},
};

#define SEQUENCE ", u32 seqnum, ptr connid"
#define SENT ", u32 startime, u32 endtime" SEQUENCE
#define OPTIONS                                                                       \
    ", u16 mss, u16 sackopt, u16 tsopt, u16 wsopt, u32 rcvwin, i16 rcvwinscale, i16 " \
    "sndwinscale" SEQUENCE
#define FAILURE "u16 Proto, u16 FailureCode"

const struct class_layout tcp_layouts[] = {
    {"10 SendIPV4", 2, IPV4_TRANSFER SENT, ROLE_TCP},
    {"26 SendIPV6", 2, IPV6_TRANSFER SENT, ROLE_TCP},
    {"11 RecvIPV4", 2, IPV4_TRANSFER SEQUENCE, ROLE_TCP},
    {"27 RecvIPV6", 2, IPV6_TRANSFER SEQUENCE, ROLE_TCP},
    {"13 DisconnectIPV4, 14 RetransmitIPV4, 16 ReconnectIPV4, 18 TCPCopyIPV4", 2,
     IPV4_TRANSFER SEQUENCE},
    {"29 DisconnectIPV6, 30 RetransmitIPV6, 32 ReconnectIPV6, 34 TCPCopyIPV6", 2,
     IPV6_TRANSFER SEQUENCE},
    {"12 ConnectIPV4, 15 AcceptIPV4", 2, IPV4_TRANSFER OPTIONS},
    {"28 ConnectIPV6, 31 AcceptIPV6", 2, IPV6_TRANSFER OPTIONS},
    {"17 Fail", 2, FAILURE},
    {0},
};

const struct class_layout udp_layouts[] = {
    {"10 SendIPV4, 11 RecvIPV4", 2, IPV4_TRANSFER SEQUENCE, ROLE_UDP},
    {"26 SendIPV6, 27 RecvIPV6", 2, IPV6_TRANSFER SEQUENCE, ROLE_UDP},
    {"17 Fail", 2, FAILURE},
    {0},
};

const struct class_layout registry_layouts[] = {
    {"10 Create, 11 Open, 12 Delete, 13 Query, 14 SetValue, 15 DeleteValue, 16 QueryValue, 17 "
     "EnumerateKey, 18 EnumerateValueKey, 19 QueryMultipleValue, 20 SetInformation, 21 Flush, 22 "
     "KCBCreate, 23 KCBDelete, 24 KCBRundownBegin, 25 KCBRundownEnd, 26 Virtualize, 27 Close, 28 "
     "SetSecurity, 29 QuerySecurity",
     2, "i64 InitialTime, status Status, u32 Index, ptr KeyHandle, wstr KeyName"},
    {"30 TxRCommit, 31 TxRPrepare, 32 TxRRollback", 2,
     "guid TxrGUID, status Status, u32 UowCount, u64 OperationTime, wstr Hive"},
    {"34 Counters", 2, "u64[*] Counters"},
    {"35 Config", 2, "u32 CurrentControlSet"},
    {"36 HiveInitialize", 2,
     "ptr Hive, u32 OperationType, str[4] PoolTag, u32 Size, wstr FileName"},
    {"37 HiveDestroy", 2, "ptr Hive, wstr FileName, wstr Path"},
    {"38 HiveLink", 2, "ptr Hive, wstr Path"},
    {"39 HiveDCEnd", 2, "u64 Size, ptr Hive, u32 LoadedKeyCount, wstr FileName, wstr LinkPath"},
    {"40 HiveDirty", 2, "ptr Hive, wstr LinkPath, u32 DirtyReason"},
    {"48 ChangeNotify", 2, "ptr Notification, ptr KeyHandle, u8 Type, u8 WatchSubtree, u8 Primary"},
    {0},
};
