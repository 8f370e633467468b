#include "cli/run/child.h"

#include <ctype.h>
#include <errno.h>
#include <grp.h>
#include <nss.h>
#include <pwd.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/run/signals.h"

enum {
    EXIT_NOT_RUN = 127,
    EXIT_SIGNAL_BASE = 128,
    POLL_US = 10000,
    OWN_EXIT_POLLS = 20, /* Ctrl-C reaches the child too, so give it time to act on that */
    TERMINATION_POLLS = 200,
};

/* A static program would load the machine's NSS modules into a C library that is not theirs. */
static void keep_to_account_files(void)
{
    if (getauxval(AT_BASE))
        return;
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("initgroups", "files");
}

/* "UID:GID" needs no account, and fills `numbered`. */
static const struct passwd *find_user(const char *user, struct passwd *numbered)
{
    char *end;
    unsigned long uid = strtoul(user, &end, 10);

    if (isdigit((unsigned char)*user) && *end == ':' && isdigit((unsigned char)end[1])) {
        unsigned long gid = strtoul(end + 1, &end, 10);

        *numbered = (struct passwd){(char *)user, .pw_uid = uid, .pw_gid = gid, .pw_dir = "/"};
        return !*end && MAX(uid, gid) < UINT32_MAX ? numbered : NULL;
    }
    keep_to_account_files();

    const struct passwd *account = getpwnam(user);

    if (account || !isdigit((unsigned char)*user) || *end || uid >= UINT32_MAX)
        return account;
    return getpwuid((uid_t)uid);
}

static bool become(const struct passwd *account)
{
    return initgroups(account->pw_name, account->pw_gid) == 0 && setgid(account->pw_gid) == 0 &&
           setuid(account->pw_uid) == 0 && setenv("HOME", account->pw_dir, 1) == 0 &&
           setenv("USER", account->pw_name, 1) == 0 && setenv("LOGNAME", account->pw_name, 1) == 0;
}

/* The channel closes on a successful exec, and otherwise carries the errno back. */
static _Noreturn void run_child(int channel, const struct child_options *options,
                                const struct passwd *account)
{
    int failure = account && !become(account) ? errno : 0;
    char go;

    signals_restore();
    if (options->output_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (recv(channel, &go, 1, 0) != 1)
        _exit(EXIT_NOT_RUN);
    if (!options->words) {
        close(channel);
        _exit(options->function(options->argument));
    }
    if (!failure) {
        execvp(options->words[0], options->words);
        failure = errno;
    }
    send(channel, &failure, sizeof(failure), MSG_NOSIGNAL);
    _exit(EXIT_NOT_RUN);
}

int child_fork_held(struct child *child, const struct child_options *options, struct error *error)
{
    struct passwd numbered;
    const struct passwd *account = options->user ? find_user(options->user, &numbered) : NULL;
    const char *name = options->words ? options->words[0] : "the workload";
    int ends[2];

    if (options->user && !account)
        return error_set(error, -ENOENT,
                         "there is no user '%s'; give --user a name or a uid from /etc/passwd, or "
                         "UID:GID",
                         options->user);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(error, -errno, "cannot start '%s': %m", name);

    pid_t pid = fork();
    int status = pid < 0 ? error_set(error, -errno, "cannot start '%s': %m", name) : 0;

    if (pid <= 0)
        close(ends[0]);
    if (pid == 0)
        run_child(ends[1], options, account);
    close(ends[1]);
    if (pid > 0)
        *child = (struct child){pid, name, ends[0], .held = true};
    return status;
}

static void close_channel(struct child *child)
{
    close(child->channel);
    child->held = false;
}

int child_release(struct child *child, struct error *error)
{
    int failure = 0;

    if (send(child->channel, "", 1, MSG_NOSIGNAL) == 1)
        recv(child->channel, &failure, sizeof(failure), MSG_WAITALL);
    close_channel(child);
    if (!failure)
        return 0;
    return error_set(error, -failure, "cannot run '%s': %s; check its %s", child->name,
                     strerror(failure), failure == ENOENT ? "name and PATH" : "permissions");
}

bool child_has_ended(struct child *child)
{
    int status;

    if (child->pid && !child->ended && waitpid(child->pid, &status, WNOHANG) == child->pid) {
        child->ended = true;
        child->exit_status =
            WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return child->ended;
}

static bool await_end(struct child *child, unsigned polls)
{
    while (!child_has_ended(child) && polls--)
        usleep(POLL_US);
    return child->ended;
}

bool child_finish(struct child *child)
{
    if (child->held)
        close_channel(child);
    if (!child->pid || await_end(child, OWN_EXIT_POLLS))
        return true;
    kill(child->pid, SIGTERM);
    await_end(child, TERMINATION_POLLS);
    child->exit_status = 0;
    return child->ended;
}
