#include "train/stopping.h"

#include <math.h>

enum { HALVINGS = 7 };

int64_t mbopt_next_check(int64_t steps, int64_t planned)
{
    int halvings = HALVINGS;
    while (halvings > 0 && planned >> halvings <= steps)
        halvings--;
    return planned >> halvings;
}

/* If the gap falls as a power of the step count, the drops between checks form a geometric series,
 * and the gap is the rest of that series. Noise can make one drop small by luck, so the estimate
 * is never less than either of the last two changes. */
double mbopt_trend_add(mbopt_trend *trend, double objective)
{
    double *f = trend->latest;
    f[0] = f[1];
    f[1] = f[2];
    f[2] = objective;
    const double resolution = 1e-7 * trend->start; /* of float32 weights and scores */
    if (objective <= 1e-7 * resolution)
        return 0.0; /* no objective is negative */
    const double earlier = f[0] - f[1], later = f[1] - f[2];
    if (++trend->count < 3 || objective >= trend->start - resolution)
        return INFINITY;

    double gap = fmax(fabs(later), fabs(earlier));
    if (later > 1e-7 * objective) {
        if (later >= fabs(earlier))
            return INFINITY;
        gap = fmax(gap, later * later / (fabs(earlier) - later));
    }
    return gap / objective;
}
