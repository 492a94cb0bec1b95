/* A fibre starts through ucontext. Later switches are jumps, since swapcontext makes a system call each time. */
#undef _FORTIFY_SOURCE /* it forbids a jump to another stack */
#include "tests/support/cuda/fibre.hpp"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/support/cuda/stand_in.hpp"

/* The compiler's own pair is many times faster under AddressSanitizer, which does not intercept it. */
#if defined(__clang__) && !defined(__x86_64__)
#define save_place(place) _setjmp(place)
#define jump_to(place) _longjmp(place, 1)
#else
#define save_place(place) __builtin_setjmp((void **)(place))
#define jump_to(place) __builtin_longjmp((void **)(place), 1)
#endif

#define UNCHECKED __attribute__((no_sanitize_address, noinline))

/* Null without AddressSanitizer. */
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber

using namespace stand_in;

enum { STACK_SIZE = 64 << 10, GUARD_SIZE = 64 << 10 };

static Fibre *leaving, *arriving;

static void arrive(void *fake_stack)
{
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(fake_stack, &leaving->stack, &leaving->stack_size);
}

static void begin()
{
    arrive(nullptr);
    arriving->entry();
}

UNCHECKED static void start(Fibre *fibre)
{
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = const_cast<void *>(fibre->stack);
    context.uc_stack.ss_size = fibre->stack_size;
    makecontext(&context, begin, 0);
    setcontext(&context);
}

UNCHECKED static void resume(Fibre *fibre)
{
    jump_to(fibre->place);
}

Fibre *stand_in::fibre_create(void (*entry)())
{
    void *pages = mmap(nullptr, GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages, GUARD_SIZE, PROT_NONE) != 0)
        fault("no memory for a thread's stack");
    return new Fibre{entry, false, {}, (char *)pages + GUARD_SIZE, STACK_SIZE};
}

UNCHECKED void stand_in::fibre_switch(Fibre *from, Fibre *to)
{
    /* Called through a volatile pointer, or the sanitizer would clear the whole stack's poison before each jump. */
    void (*volatile go)(Fibre *) = to->started ? resume : start;
    void *fake_stack = nullptr;
    from->started = true;
    leaving = from;
    arriving = to;
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(&fake_stack, to->stack, to->stack_size);
    if (!save_place(from->place))
        go(to);
    arrive(fake_stack);
}
