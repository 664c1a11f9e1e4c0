/* Has the recorder measure this process at the moments that its own pace would miss. */
#pragma once

#pragma GCC visibility push(hidden)

/* Without this, as in a joined process, the others do nothing. */
void pk_measure_prepare(void);
/* Before memory is given back, since the process may be at its peak. */
void pk_measure_before_release(void);
/* As the process ends. Only the first call counts. */
void pk_measure_last(void);

#pragma GCC visibility pop
