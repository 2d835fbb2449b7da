/* With `-include x87.h`, long double arithmetic rounds to 64 bits, as on x86-64.

   The compiler turns each operator into a call. These local definitions catch the calls of one
   file, and leave alone those of libc, whose printf and strtold count on all 113 bits. */
#ifndef MIRRORFUZZ_X87_H
#define MIRRORFUZZ_X87_H

#undef __LDBL_DIG__
#define __LDBL_DIG__ 18

long double __x87_operate(char, long double, long double);

#define X87_OPERATOR(name, sign) \
    __attribute__((used)) static long double name(long double a, long double b) { \
        return __x87_operate(sign, a, b); \
    }
X87_OPERATOR(__addtf3, '+')
X87_OPERATOR(__subtf3, '-')
X87_OPERATOR(__multf3, '*')
X87_OPERATOR(__divtf3, '/')
#undef X87_OPERATOR

#endif
