/* Wide characters. In the locale C, glibc knows only ASCII, where musl knows all of Unicode. */
#include "shim.h"
#include <wchar.h>

static int is_known(wint_t wide) { return wide < 128 || MB_CUR_MAX > 1; }

#define ONLY_KNOWN(type, wrapper, real, otherwise) \
    type real(wint_t); \
    type wrapper(wint_t wide) { return is_known(wide) ? real(wide) : otherwise; }

ONLY_KNOWN(wint_t, __wrap_towlower, __real_towlower, wide)
ONLY_KNOWN(wint_t, __wrap_towupper, __real_towupper, wide)
ONLY_KNOWN(int, __wrap_iswalpha, __real_iswalpha, 0)
ONLY_KNOWN(int, __wrap_iswcntrl, __real_iswcntrl, 0)
ONLY_KNOWN(int, __wrap_iswprint, __real_iswprint, 0)
ONLY_KNOWN(int, __wrap_iswpunct, __real_iswpunct, 0)
ONLY_KNOWN(int, __wrap_iswspace, __real_iswspace, 0)
