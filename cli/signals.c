#include "cli/signals.h"

#include <math.h>
#include <signal.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "base/os/clock.h"
#include "cli/command.h"

static RunControl control;

/* When this process got its first signal to stop. control.stop cannot tell, since another rank may have set it. */
static _Atomic double first_stop_at = NAN;

static void ask_to_save(int number)
{
    control.save = 1;
}

/* Launchers often pass on a signal that the whole process group also gets, so a quick repeat is ignored. */
static void ask_to_stop(int number)
{
    if (isnan(first_stop_at)) {
        first_stop_at = clock_seconds();
        control.stop = number;
    } else if (number == SIGINT && clock_seconds() - first_stop_at > 1) {
        remove_own_partials();
        _exit(EXIT_SIGNAL + number);
    }
}

static void catch_signal(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

static void clean_up_and_die(int number)
{
    remove_own_partials();
    sigset_t none;
    sigemptyset(&none);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    raise(number);
    _exit(EXIT_SIGNAL + number); /* as process 1 of a container, which the signal does not end */
}

/* A signal that is ignored, as under nohup, stays ignored. */
static void catch_unless_ignored(int number, void (*handler)(int))
{
    struct sigaction before;
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        catch_signal(number, handler);
}

void signals_clean_up_on_death(void)
{
    catch_unless_ignored(SIGINT, clean_up_and_die);
    catch_unless_ignored(SIGTERM, clean_up_and_die);
    catch_unless_ignored(SIGHUP, clean_up_and_die);
}

RunControl *signals_catch_save(void)
{
    catch_signal(SIGUSR1, ask_to_save);
    return &control;
}

RunControl *signals_catch_stop(void)
{
    catch_signal(SIGINT, ask_to_stop);
    catch_signal(SIGTERM, ask_to_stop);
    catch_unless_ignored(SIGHUP, ask_to_stop);
    return &control;
}
