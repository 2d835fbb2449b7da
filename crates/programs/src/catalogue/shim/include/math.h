/* glibc's old name for lgamma. */
#include_next <math.h>
#ifndef MIRRORFUZZ_MATH_H
#define MIRRORFUZZ_MATH_H
#ifdef __cplusplus
extern "C" {
#endif
#ifdef _GNU_SOURCE
double gamma(double);
#endif
#ifdef __cplusplus
}
#endif
#endif
