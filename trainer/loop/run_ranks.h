/* A run on several ranks. Rank 0 runs the loop, and alone decides when to evaluate, save and stop. It tells the others
 * of the work that they share. */
#pragma once

#include "trainer/loop/run.h"

typedef enum { ORDER_NONE, ORDER_STEP, ORDER_EVALUATE, ORDER_END } Order;

/* On rank 0, before it does that work. What was asked of any rank's control is now asked of this one. */
void run_order(const Run *run, Order order, RunControl *control);

/* On the other ranks, until ORDER_END. Their errors have reached rank 0 by then. */
void run_follow(Run *run, RunControl *control);
