#include "trainer/loop/run_ranks.h"

#include "base/memory.h"
#include "trainer/loop/rank_checks.h"

static Order meet(const Run *run, Order order, RunControl *control)
{
    enum { ORDER, STOP, SAVE };
    int asked[] = {[ORDER] = (int)order, [STOP] = control->stop, [SAVE] = atomic_exchange(&control->save, 0)};
    ranks_highest_each(run->ranks, asked, LENGTH(asked));
    if (asked[STOP] && !control->stop)
        control->stop = asked[STOP];
    if (asked[SAVE] && ranks_own(run->ranks) == 0)
        control->save = 1;
    return (Order)asked[ORDER];
}

void run_order(const Run *run, Order order, RunControl *control)
{
    if (run->ranks)
        meet(run, order, control);
}

void run_follow(Run *run, RunControl *control)
{
    Error shared;
    StepResult result;
    for (Order order; (order = meet(run, ORDER_NONE, control)) != ORDER_END;)
        if (order == ORDER_STEP)
            run_step(run, &result, &shared);
        else if (run_check_ranks_still_alike(run, &shared))
            evaluate(&run->evaluation, run->engine, &run->data.valid, NULL, NULL, &shared);
}
