#include "cli/run/signals.h"

#include <signal.h>

#include "base/macros.h"

static volatile sig_atomic_t stop_requested;
static volatile sig_atomic_t child_changed;
static volatile sig_atomic_t snapshot_requested;
static void (*volatile rescuer)(void);

static void on_signal(int number)
{
    if (number == SIGCHLD)
        child_changed = 1;
    else if (number == SIGUSR1)
        snapshot_requested = 1;
    else
        stop_requested = 1;
}

void signals_ignore_write_failures(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

/* A second signal does not kill: sudo and timeout(1) deliver one request twice. */
void signals_catch(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_NOCLDSTOP};
    struct sigaction hangup;

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGCHLD, &action, NULL);
    /* nohup(1) has asked for tracing to go on. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}

void signals_restore(void)
{
    static const int caught[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD};

    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
        struct sigaction current;

        if (sigaction(caught[i], NULL, &current) == 0 && current.sa_handler == on_signal)
            signal(caught[i], SIG_DFL);
    }
}

void signals_rescue(void)
{
    if (rescuer)
        rescuer();
}

static void on_fatal_signal(int number)
{
    signals_rescue();
    raise(number);
}

void signals_rescue_with(void (*rescue)(void))
{
    static const int fatal[] = {SIGQUIT, SIGILL,  SIGABRT, SIGBUS,  SIGFPE, SIGSEGV,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGSYS};
    struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND};

    rescuer = rescue;
    for (size_t i = 0; rescue && i < ARRAY_SIZE(fatal); i++)
        sigaction(fatal[i], &action, NULL);
}

bool signals_stop_requested(void)
{
    return stop_requested;
}

bool signals_take_child_change(void)
{
    if (!child_changed)
        return false;
    child_changed = 0;
    return true;
}

void signals_catch_snapshot_requests(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
}

bool signals_take_snapshot_request(void)
{
    if (!snapshot_requested)
        return false;
    snapshot_requested = 0;
    return true;
}
