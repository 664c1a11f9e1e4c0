/* Layouts of the events about the session and the machine, and of those that a merge adds. */
#include "trace/etl/classes.h"

const struct class_layout header_layouts[] = {
    {"0 Header", 0,
     "u32 BufferSize, x32 Version, u32 ProviderVersion, u32 NumberOfProcessors, time EndTime, u32 "
     "TimerResolution, u32 MaxFileSize, x32 LogFileMode, u32 BuffersWritten, u32 StartBuffers, u32 "
     "PointerSize, u32 EventsLost, u32 CPUSpeed, ptr LoggerName, ptr LogFileName, i32 "
     "TimeZoneBias, bytes[172] TimeZoneInformation, time BootTime, u64 PerfFreq, time StartTime, "
     "u32 ReservedFlags, u32 BuffersLost, ?wstr SessionNameString, ?wstr LogFileNameString"},
    {"5 Extension, 32 EndExtension", 0,
     "x32 GroupMask1, x32 GroupMask2, x32 GroupMask3, x32 GroupMask4, x32 GroupMask5, x32 "
     "GroupMask6, x32 GroupMask7, x32 GroupMask8, ?u32 KernelEventVersion"},
    {"8 RDComplete", 0, ""},
    {"64 DbgIdRSDS", 0, "guid Guid, u32 Age, str PdbName", ROLE_WPP_PDB},
    {"66 BuildInfo", 0, "str BuildString"},
    {"67 ProviderBinaryPath", 0, "u32 GuidCount, guid[GuidCount] Guid, wstr BinaryPath"},
    {"80 PartitionInfoExtension", 0,
     "u16 EventVersion, u16 Reserved, u32 PartitionType, i64 QpcOffsetFromRoot, guid PartitionId, "
     "guid ParentId"},
    {"82 LastDroppedTimes", 2, "u32 TimeStampCount, u32 Padding, u64[*] TimeStamp"},
    {0},
};

const struct class_layout lost_layouts[] = {
    {"32 RTLostEvent, 33 RTLostBuffer, 34 RTLostFile", 0, ""},
    {0},
};

#define MACHINE                                                                               \
    "u32 MHz, u32 NumberOfProcessors, u32 MemSize, u32 PageSize, u32 AllocationGranularity, " \
    "wstr[256] ComputerName, "
#define DEVICE_NAMES "wstr DeviceID, wstr DeviceDescription, wstr FriendlyName, ?wstr PdoName"
#define DEVICE_CLASS "guid ClassGuid, u32 UpperFiltersCount, u32 LowerFiltersCount, "
#define DEVICE_DRIVERS                                                                     \
    ", wstr ServiceName, wstrs[UpperFiltersCount] UpperFilters, wstrs[LowerFiltersCount] " \
    "LowerFilters"
#define DEVICE_FAMILY "x64 UAPInfo, u32 DeviceFamily, u32 DeviceForm"
#define INTERRUPT_LINE "u32 IRQNum, u32 DeviceDescriptionLen, wstr DeviceDescription"

const struct class_layout configuration_layouts[] = {
    {"10 CPU", 0, MACHINE "wstr[132] DomainName, ?ptr HyperThreadingFlag", ROLE_COMPUTER},
    {"10 CPU", 2,
     MACHINE "wstr[134] DomainName, ptr HyperThreadingFlag, ?ptr HighestUserAddress, u16 "
             "ProcessorArchitecture, u16 ProcessorLevel, u16 ProcessorRevision, u8 PaeEnabled, u8 "
             "NxEnabled, ?u32 MemorySpeed",
     ROLE_COMPUTER},
    {"11 PhyDisk", 0,
     "u32 DiskNumber, u32 BytesPerSector, u32 SectorsPerTrack, u32 TracksPerCylinder, u64 "
     "Cylinders, u32 SCSIPort, u32 SCSIPath, u32 SCSITarget, u32 SCSILun, wstr[256] Manufacturer, "
     "u32 PartitionCount, u8 WriteCacheEnabled, u8 Pad, wstr[3] BootDriveLetter, wstr[2] Spare"},
    {"12 LogDisk", 0,
     "u64 StartOffset, u64 PartitionSize, u32 DiskNumber, u32 Size, u32 DriveType, wstr[4] "
     "DriveLetterString, u32 Pad1, u32 PartitionNumber, u32 SectorsPerCluster, u32 BytesPerSector, "
     "u32 Pad2, i64 NumberOfFreeClusters, i64 TotalNumberOfClusters, wstr[16] FileSystem, u32 "
     "VolumeExt, ?u32 Pad3"},
    {"13 NIC", 2,
     "x64 PhysicalAddr, u32 PhysicalAddrLen, u32 Ipv4Index, u32 Ipv6Index, wstr NICDescription, "
     "wstr IpAddresses, wstr DnsServerAddresses"},
    {"14 Video", 0,
     "u32 MemorySize, u32 XResolution, u32 YResolution, u32 BitsPerPixel, u32 VRefresh, wstr[256] "
     "ChipType, wstr[256] DACType, wstr[256] AdapterString, wstr[256] BiosString, wstr[256] "
     "DeviceId, x32 StateFlags"},
    {"15 Services", 0,
     "wstr[34] ServiceName, wstr[256] DisplayName, wstr[34] ProcessName, u32 ProcessId"},
    {"15 Services", 2,
     "pid ProcessId, u32 ServiceState, u32 SubProcessTag, wstr ServiceName, wstr DisplayName, wstr "
     "ProcessName, ?wstr LoadOrderGroup, wstr SvchostGroup"},
    {"16 Power", 0, "u8 S1, u8 S2, u8 S3, u8 S4, u8 S5, u8 Pad1, u8 Pad2, u8 Pad3"},
    {"17 Network", 2,
     "u32 TcbTablePartitions, i32 MaxHashTableSize, u32 MaxUserPort, u32 TcpTimedWaitDelay"},
    {"18 OpticalDisk", 2,
     "u16 DiskNumber, u16 BusType, u16 DeviceType, u16 MediaType, u64 StartingOffset, u64 Size, "
     "u64 NumberOfFreeBlocks, u64 TotalNumberOfBlocks, u64 NextWritableAddress, u32 "
     "NumberOfSessions, u32 NumberOfTracks, u32 BytesPerSector, u16 DiscStatus, u16 "
     "LastSessionStatus, wstr DriveLetter, wstr FileSystemName, str DeviceName, str "
     "ManufacturerName"},
    {"21 IRQ", 0, "x64 IRQAffinity, " INTERRUPT_LINE},
    {"21 IRQ", 3, "x64 IRQAffinity, u16 IRQGroup, u16 Reserved, " INTERRUPT_LINE},
    {"22 PnP", 0, "u32 IDLength, u32 DescriptionLength, u32 FriendlyNameLength, " DEVICE_NAMES},
    {"22 PnP", 4, DEVICE_CLASS DEVICE_NAMES DEVICE_DRIVERS},
    {"22 PnP", 5, DEVICE_CLASS "x32 DevStatus, u32 DevProblem, " DEVICE_NAMES DEVICE_DRIVERS},
    {"23 IDEChannel", 2,
     "u32 TargetId, u32 DeviceType, x32 DeviceTimingMode, u32 LocationInformationLen, wstr "
     "LocationInformation"},
    {"24 NumaNode", 2, "u32 NodeCount, x64[*] NodeMap"},
    {"25 Platform", 2,
     "wstr SystemManufacturer, wstr SystemProductName, wstr BiosDate, wstr BiosVersion"},
    {"26 ProcessorGroup", 2, "u32 GroupCount, ptr[*] Affinity"},
    {"27 ProcessorNumber", 2, "u32 ProcessorCount, x32[*] ProcessorNumber"},
    {"28 DPI", 2, "u32 MachineDPI, u32 UserDPI"},
    {"29 CodeIntegrity", 2, "x32 CodeIntegrityInfo"},
    {"30 TelemetryConfiguration", 2, "guid MachineId"},
    {"31 Defragmentation", 2,
     "u64 AlignmentClusters, u64 AvgFreeSpaceSize, u64 ClustersPerSlab, u64 "
     "FragmentedDirectoryExtents, u64 FragmentedExtents, u64 FreeSpaceCount, u64 "
     "LargestFreeSpaceSize, u64 LastRunActualPurgeClusters, u64 LastRunClustersTrimmed, u64 "
     "LastRunFullDefragTime, u64 LastRunTime, u64 MFTSize, u64 TotalClusters, u64 "
     "TotalUsedClusters, u32 AvgFragmentsPerFile, u32 BytesPerCluster, u32 DirectoryCount, u32 "
     "FragmentedDirectories, u32 FragmentedFiles, u32 FragmentedSpace, u32 HardwareIssue, u32 "
     "InUseMFTRecords, u32 InUseSlabs, u32 LastRunActualPurgeSlabs, u32 LastRunInitialBackedSlabs, "
     "u32 LastRunPercentFragmentation, u32 LastRunPinnedSlabs, u32 LastRunPotentialPurgeSlabs, u32 "
     "LastRunSpaceInefficientSlabs, u32 LastRunTrimmedSlabs, u32 LastRunUnknownEvictFailSlabs, u32 "
     "LastRunVolsnapPinnedSlabs, u32 MFTFragmentCount, u32 MovableFiles, u32 TotalMFTRecords, u32 "
     "TotalSlabs, u32 UnmovableFiles, guid VolumeId, wstr VolumePathNames"},
    {"32 MobilePlatform", 2,
     "wstr BootLoaderVersion, wstr FirmwareRevision, wstr FriendlyName, wstr HardwareRevision, "
     "wstr Manufacturer, wstr ManufacturerDisplayName, wstr ManufacturerModelName, wstr "
     "MobileOperatorDisplayName, wstr MobileOperatorName, wstr ModelName, wstr "
     "RadioHardwareRevision, wstr RadioSoftwareRevision, wstr ROMVersion, wstr SOCVersion, ?wstr "
     "HardwareVariant"},
    {"32 MobilePlatform", 3,
     "wstr DeviceManufacturer, wstr DeviceManufacturerDisplayName, wstr DeviceModel, wstr "
     "DeviceModelDisplayName, "
     "wstr MobileOperator, wstr MobileOperatorDisplayName, wstr HardwareVersion, wstr SocVersion, "
     "wstr RadioHardwareVersion, wstr RadioSoftwareVersion, wstr BspVersion, wstr "
     "OemSoftwareVersion"},
    {"33 DeviceFamily", 2, DEVICE_FAMILY},
    {"34 FlightIds", 2, "wstr UpdateId, wstr FlightIdList"},
    {"35 Processors", 2,
     "u32 ProcessorIndex, x32 FeatureSet, u32 ProcessorSpeed, wstr[64] ProcessorName, wstr[16] "
     "VendorIdentifier, wstr[128] ProcessorIdentifier"},
    {"36 Virtualization", 2, "u8 VbsEnabled, u8 HvciEnabled, u8 HyperVisorEnabled, u8 Reserved"},
    {"37 Boot", 2,
     "x64 BootFlags, u32 FirmwareType, u8 SecureBootEnabled, u8 SecureBootCapable, u8 Reserved1, "
     "u8 Reserved2"},
    {0},
};

#define PDB_IDENTITY "ptr ImageBase, u32 ProcessId, guid GuidSig, u32 Age, str PdbFileName"

const struct class_layout image_id_layouts[] = {
    {"0 ImageID", 0,
     "ptr ImageBase, size ImageSize, u32 ProcessId, u32 TimeDateStamp, wstr OriginalFileName",
     ROLE_IMAGE_STAMP},
    {"32 None, 40 DbgID_Deterministic", 0, "ptr ImageBase, u32 ProcessId"},
    {"36 DbgID_RSDS", 0, PDB_IDENTITY, ROLE_IMAGE_PDB},
    {"37 DbgID_ILRSDS", 0, PDB_IDENTITY},
    {"38 DbgID_PPDB", 0,
     "ptr ImageBase, u32 ProcessId, u32 TimeDateStamp, u16 MajorVersion, u16 MinorVersion"},
    {"64 FileVersion", 0,
     "u32 ImageSize, u32 TimeDateStamp, wstr OrigFileName, wstr FileDescription, wstr FileVersion, "
     "wstr BinFileVersion, wstr VerLanguage, wstr ProductName, wstr CompanyName, wstr "
     "ProductVersion, ?wstr FileId, ?wstr ProgramId"},
    {0},
};

const struct class_layout merge_configuration_layouts[] = {
    {"32 BuildInfo", 0, "time InstallDate, wstr BuildLab, wstr ProductName"},
    {"33 SystemPaths", 0, "wstr SystemDirectory, wstr SystemWindowsDirectory"},
    {"34 UnknownVolume", 0, "wstr Value"},
    {"35 VolumeMapping", 0, "wstr NtPath, wstr DosPath", ROLE_VOLUME},
    {"37 DeviceFamily", 0, DEVICE_FAMILY},
    {0},
};

/* The machine's performance ratings, as UTF-16 that is compressed with LZNT1. */
const struct class_layout winsat_layouts[] = {
    {"33 WinSPR, 35 Metrics, 37 SystemConfig", 0, "u32 Reserved, u32 XmlSize, bytes CompressedXml"},
    {0},
};

const struct class_layout merge_schema_layouts[] = {
    {"32 EventInfo", 0,
     "guid ProviderGuid, guid EventGuid, u16 Id, u8 Version, u8 Channel, u8 Level, u8 Opcode, u16 "
     "Task, x64 Keywords, u32 DecodingSource, bytes Description",
     ROLE_MERGED_EVENT},
    {"33 EventMapInfo", 0, "guid ProviderGuid, bytes Description", ROLE_MERGED_MAP},
    {0},
};
