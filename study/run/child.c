#include "study/run/child.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <omp.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/os/clock.h"
#include "base/os/system.h"
#include "base/os/threads.h"
#include "base/paths.h"
#include "trainer/config/config_keys.h"
#include "trainer/run_folder/run_files.h"

enum { NOT_STARTED = 127, LOG_TAIL = 900 };
static const double SAVE_SECONDS = 20; /* within the 30 that Slurm gives a study that is itself a job */

struct Child {
    Launch launch;
    pid_t id; /* 0 once it has ended */
    int status;
    bool is_terminated;
    ConfigText folder;             /* where it trains, or "" */
    struct stat metrics, state;    /* those files as they were when it started, and when it began to wind down */
    double saving_since, asked_at; /* as it winds down */
};

char *child_executable(const char *executable, Error *error)
{
    if (!executable[0])
        return system_executable_path(error);
    AUTO_FREE char *path = realpath(executable, NULL);
    const char *cause;
    if (!path || access(path, X_OK) != 0)
        cause = strerror(errno);
    else if (path_is_folder(path))
        cause = "a folder";
    else if (strcmp(path_name(path), "hslm-train") == 0)
        cause = "it can only train";
    else
        return TAKE(path);
    error_set(error, ERROR_REFUSED, "executable %s: %s; name a build's bin/hslm", executable, cause);
    return NULL;
}

/* Gives zeros for a file that is missing. */
static struct stat file_status(const char *folder, const char *name)
{
    AUTO_FREE char *path = path_join(folder, name);
    struct stat status;
    return stat(path, &status) == 0 ? status : (struct stat){0};
}

/* Compares with an earlier status and not with our clock, since another machine may have written the file. */
static bool file_has_changed(const char *folder, const char *name, const struct stat *before)
{
    struct stat now = file_status(folder, name);
    return now.st_ino != before->st_ino || now.st_size != before->st_size ||
           !system_same_modification_time(&now, before);
}

static int threads_of(const Launch *launch)
{
    if (launch->threads || launch->launcher)
        return launch->threads;
    int share = omp_get_max_threads() / launch->cores.parts;
    return share ? share : 1;
}

/* Returns LAUNCHER... [/bin/sh SCRIPT] EXECUTABLE WORDS... [--threads THREADS] and a NULL. The caller frees the array,
 * which borrows its words. */
static const char **whole_command(const Launch *launch, const char *script, const char *const *words,
                                  const char *threads)
{
    size_t count = 6; /* the shell, the script, the executable, the flag, its value and the NULL */
    for (const cJSON *word = launch->launcher; word; word = word->next)
        count++;
    for (size_t i = 0; words[i]; i++)
        count++;
    const char **command = allocate(count, sizeof *command), **end = command;
    for (const cJSON *word = launch->launcher; word; word = word->next)
        *end++ = word->valuestring;
    if (script) {
        *end++ = "/bin/sh";
        *end++ = script;
    }
    *end++ = launch->executable;
    while (*words)
        *end++ = *words++;
    if (threads) {
        *end++ = "--threads";
        *end = threads;
    }
    return command;
}

/* Only the stream's descriptor is written to, so closing it has nothing to flush. */
static FILE *open_output(const char *stem, const char *ending, const char *mode, Error *error)
{
    AUTO_FREE char *path = format_text("%s%s", stem, ending);
    FILE *stream = fopen(path, mode);
    if (!stream)
        error_set(error, ERROR_FAILED, "%s: cannot write: %s", path, strerror(errno));
    return stream;
}

/* Runs in the forked process. */
static _Noreturn void execute(const Launch *launch, const char **command, int output, int log, const sigset_t *mask)
{
    if (launch->threads) /* an arm gets the threads that it asks for, however few CPUs it has */
        threads_allow_oversubscribing();
    if (launch->launcher) /* a signal to our whole group must reach a launcher only through child_wind_down */
        setsid();
    signal(SIGTERM, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGUSR1, SIG_IGN); /* a request to save must not kill a child that is not listening yet */
    pthread_sigmask(SIG_SETMASK, mask, NULL);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC); /* a launcher such as srun would take our input */
    if (dup2(nothing, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0)
        execvp(command[0], (char *const *)command);
    dprintf(log, "cannot start %s: %s%s\n", command[0], strerror(errno),
            launch->launcher ? "; put it on the PATH, or change the study's launcher" : "");
    _exit(NOT_STARTED);
}

/* Returns the process id, or -1. Signals are blocked until the child has dropped our handlers, which would swallow an
 * early request to stop. */
static pid_t spawn(const Launch *launch, const char **command, int output, int log, Error *error)
{
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask);
    CoreShare cores = launch->launcher ? ALL_CORES : launch->cores;
    pid_t id = system_fork_child(cores.part, cores.parts);
    if (id == 0)
        execute(launch, command, output, log, &mask);
    if (id < 0)
        error_set(error, ERROR_FAILED, "cannot start %s: %s", command[0], strerror(errno));
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return id;
}

static Child *start(const Launch *launch, const char *script, const char *const *words, Error *error)
{
    AUTO_CLOSE FILE *log = open_output(launch->stem, ".log", "ae", error);
    AUTO_CLOSE FILE *output = log ? open_output(launch->stem, ".out", "we", error) : NULL;
    if (!output)
        return NULL;
    NumberText threads = number_text(threads_of(launch));
    AUTO_FREE const char **command = whole_command(launch, script, words, threads_of(launch) ? threads.text : NULL);
    dprintf(fileno(log), "$ %s", command[0]);
    for (size_t i = 1; command[i]; i++)
        dprintf(fileno(log), " %s", command[i]);
    dprintf(fileno(log), "\n");
    pid_t id = spawn(launch, command, fileno(output), fileno(log), error);
    if (id < 0)
        return NULL;
    Child *child = allocate(1, sizeof *child);
    *child = (Child){*launch, id};
    return child;
}

static bool write_changed_keys(const char *path, const Config *config, Error *error)
{
    AUTO_JSON cJSON *object = cJSON_CreateObject();
    Config defaults = config_defaults();
    for (const ConfigKey *key = config_keys; key->name; key++)
        if (key->llama_default_text || key_differs(key, config, &defaults))
            cJSON_AddItemToObject(object, key->name, key_value(key, config));
    return json_write_file(path, object, error);
}

Child *child_start_training(const Launch *launch, const Config *config, const char *folder, bool quiet, Error *error)
{
    AUTO_FREE char *path = format_text("%s.json", launch->stem);
    if (!write_changed_keys(path, config, error))
        return NULL;
    struct stat metrics = file_status(folder, RUN_METRICS);
    const char *words[] = {"train", "--config", path, "--out", folder, quiet ? "--quiet" : NULL, NULL};
    Child *child = start(launch, NULL, words, error);
    if (!child)
        return NULL;
    child->metrics = metrics;
    snprintf(child->folder, sizeof child->folder, "%s", folder);
    return child;
}

/* A launcher may label the command's output and add its own. So it is given this script, as STEM.sh, which sends the
 * output to STEM.result on the far side. That works with any build, since it needs no flag.
 * - It is a file and not `sh -c TEXT`, since a launcher such as ssh joins its words for another shell to split.
 * - If the launcher starts several tasks, only the one that makes the folder STEM.claim writes the result.
 * - It ends in exec, so that signals reach the command. */
static const char result_script[] = "mkdir \"${0%.sh}.claim\" 2>/dev/null && exec >\"${0%.sh}.result\"\n"
                                    "exec \"$@\"\n";

Child *child_start_for_result(const Launch *launch, const char *const *words, Error *error)
{
    if (!launch->launcher)
        return start(launch, NULL, words, error);
    AUTO_FREE char *script = format_text("%s.sh", launch->stem);
    AUTO_FREE char *claim = format_text("%s.claim", launch->stem);
    AUTO_FREE char *result = format_text("%s.result", launch->stem);
    rmdir(claim);
    /* The result is created here, empty. NFS may hide another machine's new file for a while, but it shows the new
     * content of a known file on the next open. */
    if (!write_file(result, "", 0, error) || !write_file(script, result_script, strlen(result_script), error))
        return NULL;
    return start(launch, script, words, error);
}

cJSON *child_read_result(const Child *child, const char *key, Error *error)
{
    AUTO_FREE char *path = format_text("%s%s", child->launch.stem, child->launch.launcher ? ".result" : ".out");
    AUTO_JSON cJSON *result = json_read_file(path, error);
    if (json_member(result, key))
        return TAKE(result);
    error_set(error, ERROR_FAILED, "%s: the command ended well, but printed no JSON with %s", path, key);
    return NULL;
}

bool child_has_ended(Child *child)
{
    if (child->id && waitpid(child->id, &child->status, WNOHANG) != 0)
        child->id = 0;
    return !child->id;
}

/* A launcher may be a script, so the signal goes to its whole process group, once it has made one. */
static void send_signal(const Child *child, int number)
{
    if (child->id && !(child->launch.launcher && kill(-child->id, number) == 0))
        kill(child->id, number);
}

static bool is_training(const Child *child)
{
    return child->id && child->folder[0] && file_has_changed(child->folder, RUN_METRICS, &child->metrics);
}

/* SIGUSR1 would make a queued srun give up its place, and would kill an evaluation that srun has started. */
void child_ask_to_save(const Child *child)
{
    if (is_training(child))
        send_signal(child, SIGUSR1);
}

static void terminate(Child *child)
{
    if (!child->is_terminated)
        send_signal(child, SIGTERM);
    child->is_terminated = true;
}

/* Asks the child to save, and returns true until its state file changes or the time is up. The request is repeated
 * every second, since a run writes nothing for a step that it has saved already. */
static bool is_still_saving(Child *child)
{
    double now = clock_seconds();
    if (!child->saving_since) {
        child->saving_since = now;
        child->state = file_status(child->folder, RUN_STATE);
    }
    if (file_has_changed(child->folder, RUN_STATE, &child->state) || now - child->saving_since > SAVE_SECONDS)
        return false;
    if (now - child->asked_at > 1) {
        child->asked_at = now;
        child_ask_to_save(child);
    }
    return true;
}

/* A local run saves on SIGTERM. srun answers SIGTERM by killing its task, but passes SIGUSR1 on, so a launched run is
 * asked to save first. */
bool child_wind_down(Child *child)
{
    if (child_has_ended(child))
        return true;
    if (!(child->launch.launcher && is_training(child) && is_still_saving(child)))
        terminate(child);
    return false;
}

void child_pause(double seconds_so_far)
{
    nanosleep(&(struct timespec){.tv_nsec = lround(1e9 * fmin(0.1, 0.001 + seconds_so_far / 30))}, NULL);
}

void child_wait(Child *child, const atomic_int *stop)
{
    for (double began = clock_seconds(); !child_has_ended(child); child_pause(clock_seconds() - began))
        if (*stop)
            terminate(child);
}

/* Appends the log's last whole lines. Those up to the newest "$ command" line belong to earlier commands, and are left
 * out. */
static void append_log(const char *stem, Error *error)
{
    AUTO_FREE char *path = format_text("%s.log", stem);
    AUTO_CLOSE FILE *log = fopen(path, "rbe");
    if (!log)
        return;
    char tail[LOG_TAIL + 1];
    fseek(log, -LOG_TAIL, SEEK_END); /* on a shorter log this fails, and leaves us at its start */
    tail[fread(tail, 1, LOG_TAIL, log)] = '\0';
    char *line = strchr(tail, '\n'), *rest;
    for (char *later; line && (later = strstr(line, "\n$ "));)
        line = strchr(later + 1, '\n');
    for (line = line ? strtok_r(line, "\n", &rest) : NULL; line; line = strtok_r(NULL, "\n", &rest))
        error_append(error, "\n  %s", line);
}

bool child_succeeded(const Child *child, Error *error)
{
    const char *name = path_name(child->launch.stem);
    int status = child->status;
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return true;
    if (WIFSIGNALED(status))
        error_set(error, ERROR_FAILED, "%s crashed (%s)", name, strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) == ERROR_REFUSED)
        error_set(error, ERROR_REFUSED, "%s was refused", name);
    else if (WEXITSTATUS(status) == 128 + SIGTERM)
        error_set(error, ERROR_FAILED, "%s was stopped from outside, as by a time limit", name);
    else
        error_set(error, ERROR_FAILED, "%s failed with exit status %d", name, WEXITSTATUS(status));
    append_log(child->launch.stem, error);
    return false;
}
