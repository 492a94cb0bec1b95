/* A function with a stack of its own, which can be left and resumed. A fibre lasts as long as the process. */
#pragma once

#include <csetjmp>
#include <cstddef>

namespace stand_in
{
struct Fibre {
    void (*entry)();
    bool started;
    jmp_buf place;
    const void *stack;
    size_t stack_size;
};

/* `entry` must never return. The thread's own stack is a Fibre that starts out as {}. */
Fibre *fibre_create(void (*entry)());
void fibre_switch(Fibre *from, Fibre *to);
} // namespace stand_in
