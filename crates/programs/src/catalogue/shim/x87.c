/* The arithmetic behind x87.h. */
#include <math.h>

long double __x87_operate(char sign, long double a, long double b) {
    union {
        long double value;
        unsigned __int128 bits;
    } result = {sign == '+' ? a + b : sign == '-' ? a - b : sign == '*' ? a * b : a / b};
    if (isfinite(result.value)) {
        /* To nearest, ties to even. A carry runs on into the exponent, as it should. */
        const unsigned __int128 unit = (unsigned __int128)1 << (113 - 64);
        result.bits += unit / 2 - ((result.bits & unit) == 0);
        result.bits &= ~(unit - 1);
    }
    return result.value;
}
