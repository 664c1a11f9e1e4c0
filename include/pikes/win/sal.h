/* Source annotations, which mean nothing here. */
#ifndef PIKES_WIN_SAL_H
#define PIKES_WIN_SAL_H

#ifndef _In_
#define _In_
#define _In_opt_
#define _In_z_
#define _In_opt_z_
#define _Out_
#define _Out_opt_
#define _Inout_
#define _Inout_opt_
#define _Inout_z_
#define _Outptr_
#define _Outptr_opt_
#define _Reserved_
#define _Check_return_
#define _Must_inspect_result_
#define _Ret_maybenull_
#define _Ret_z_
#define _Null_terminated_
#define _Printf_format_string_
#define _Use_decl_annotations_
#define _In_reads_(...)
#define _In_reads_opt_(...)
#define _In_reads_bytes_(...)
#define _In_reads_bytes_opt_(...)
#define _In_count_(...)
#define _In_bytecount_(...)
#define _In_range_(...)
#define _Out_writes_(...)
#define _Out_writes_opt_(...)
#define _Out_writes_z_(...)
#define _Out_writes_to_(...)
#define _Out_writes_bytes_(...)
#define _Out_writes_bytes_opt_(...)
#define _Inout_updates_(...)
#define _Inout_updates_bytes_(...)
#define _Field_size_(...)
#define _Field_size_bytes_(...)
#define _Success_(...)
#define _When_(...)
#define _Analysis_assume_(...)
#define __in_opt
#define __out_opt
#define __inout
#define __inout_opt
#define __in_z
#define __in_z_opt
#define __out_z
#define __inout_z
#define __deref_out
#define __deref_out_opt
#define __deref_opt_out
#define __deref_inout
#define __nullterminated
#define __checkReturn
#define __format_string
#define __in_bcount(size)
#define __in_bcount_opt(size)
#define __in_ecount(size)
#define __in_ecount_opt(size)
#define __out_bcount(size)
#define __out_bcount_opt(size)
#define __out_ecount(size)
#define __out_ecount_opt(size)
#define __inout_bcount(size)
#define __inout_bcount_opt(size)
#define __inout_ecount(size)
#define __inout_ecount_opt(size)
#define __field_bcount(size)
#define __field_bcount_opt(size)
#define __field_ecount(size)
#define __field_ecount_opt(size)
#define __deref_out_bcount(size)
#define __deref_out_bcount_opt(size)
#define __deref_out_ecount(size)
#define __deref_out_ecount_opt(size)
#define __out_bcount_part(size, length)
#define __out_ecount_part(size, length)

/*
 * The C++ standard library uses the next two as names. An installation has a wrapper for each of
 * its headers that hides them meanwhile. So they are defined only if those are on the include path.
 */
#ifdef __cplusplus
extern "C++" {
#include <climits>
}
#endif
#if (!defined(__cplusplus) || defined(PIKES_WIN_STD_IS_WRAPPED)) && !defined(PIKES_NO_IN_OUT)
#define __in
#define __out
#endif
#endif

#endif
