#pragma once

/* Tests on the differences of pairs, which may be looked at after every pair and stopped whenever it suits.
 */

#include <stddef.h>

typedef struct Differences {
    const double *sorted;
    size_t count;
    double mean;
    double error; /* the standard error of that; NAN with fewer than two */
} Differences;

/* It sorts and borrows the values, of which none may be NAN. */
Differences differences_of(double *values, size_t count);

/* If the differences are centred within `margin` of 0, the chance that this ever falls below some level is no
 * more than that level, however long the pairs go on. */
double differences_p(const Differences *differences, double margin);
/* Bounds on their centre. The chance that one is ever wrong is no more than the level. They are infinite
 * while there are too few pairs, and never on the wrong side of the mean. */
double differences_low(const Differences *differences, double level);
double differences_high(const Differences *differences, double level);
