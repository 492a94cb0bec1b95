#include "base/math/float_modes.h"

#include <fenv.h>
#include <float.h>

/* All files get the same flags, so one check does for the build. GCC's macro is 0 under any flag that breaks IEEE 754.
 */
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || (defined(__GCC_IEC_559) && __GCC_IEC_559 == 0)
#error "a flag such as -ffast-math would change the results; take it out of CC, or of the compiler's wrapper"
#endif
#if FLT_EVAL_METHOD != 0 && FLT_EVAL_METHOD != 16 /* 16 differs from 0 only for _Float16 */
#error "excess precision would change the results; on x86, compile with -msse2 -mfpmath=sse"
#endif

void float_modes_reset(void)
{
    fesetenv(FE_DFL_ENV);
}

bool float_modes_are_standard(void)
{
    volatile float smallest_normal = FLT_MIN, subnormal = smallest_normal / 2, one = 1, tiny = FLT_EPSILON / 8;
    bool keeps_subnormals = subnormal * 2 == smallest_normal;
    bool rounds_to_nearest = one + tiny == one && one - tiny == one;
    return keeps_subnormals && rounds_to_nearest;
}
