/* The marks of files that people take for traces. */
#include "trace/foreign.h"

#include "base/macros.h"

#define MARK(text) text, sizeof(text) - 1

static const struct {
    const char *mark;
    size_t size;
    const char *kind;
    size_t offset;
} kinds[] = {
    {MARK("LfLe"), "an old Windows event log (.evt)", 4},
    {MARK("PERFFILE"), "a perf.data file in the format of before Linux 3.4"},
    {MARK("Nettrace"), "a .NET EventPipe trace (.nettrace)"},
    {MARK("!FastSerialization"), "PerfView's own data (.etlx or .gcdump)", 4},
    {MARK("PML_"), "a Process Monitor log (.pml)"},
    {MARK("MDMP"), "a Windows minidump (.dmp)"},
    {MARK("PAGEDU"), "a Windows crash dump (.dmp)"},
    {MARK("regf"), "a Windows registry hive"},
    {MARK("MZ"), "a Windows program or library (PE)"},
    {MARK("Microsoft C/C++ "), "a Windows symbol file (.pdb)"},
    {MARK("\177ELF"), "a Linux program, library or core file (ELF)"},
    {MARK("\xd4\xc3\xb2\xa1"), "a network capture (pcap)"},
    {MARK("\xa1\xb2\xc3\xd4"), "a network capture (pcap)"},
    {MARK("\x4d\x3c\xb2\xa1"), "a network capture (pcap)"},
    {MARK("\n\r\r\n"), "a network capture (pcapng)"},
    {MARK("GMBU"), "a Network Monitor capture (.cap)"},
    {MARK("\x17\x08\x44tracing"), "a trace-cmd file (trace.dat)"},
    {MARK("\xc1\x1f\xfc\xc1"), "part of an LTTng trace (CTF)"},
    {MARK("SQLite format 3"), "an SQLite database"},
    {MARK("%PDF-"), "a PDF document"},
    {MARK("\x89PNG"), "a PNG image"},
    {MARK("version https://git-lfs"),
     "a Git LFS pointer; \"git lfs pull\" fetches the file itself"},
    {MARK("MSCF"), "a cabinet archive (.cab); unpack it first"},
    {MARK("7z\xbc\xaf"), "a 7-Zip archive; unpack it first"},
    {MARK("Rar!"), "a RAR archive; unpack it first"},
    {MARK("ustar"), "a tar archive; unpack it first", 257},
    {MARK("\xfd"
          "7zXZ"),
     "compressed with xz; unpack it first"},
    {MARK("BZh"), "compressed with bzip2; unpack it first"},
    {MARK("\x28\xb5\x2f\xfd"), "compressed with zstd; unpack it first"},
    {MARK("\x1f\x8b\x08"), "a gzip file inside another archive; unpack the outer one first"},
    {MARK("PK\3\4"), "a zip archive inside another archive; unpack the outer one first"},
    {MARK("\xff\xfe"), "text"},
    {MARK("\xfe\xff"), "text"},
};

static bool is_text(struct bytes head)
{
    for (size_t i = 0; i < head.size; i++) {
        if (head.data[i] < ' ' && (!head.data[i] || !strchr("\t\n\f\r\033", head.data[i])))
            return false;
    }
    return head.size > 0;
}

const char *foreign_kind(struct bytes head)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (head.size >= kinds[i].offset + kinds[i].size &&
            memcmp(head.data + kinds[i].offset, kinds[i].mark, kinds[i].size) == 0)
            return kinds[i].kind;
    }
    return is_text(head) ? "text" : NULL;
}
