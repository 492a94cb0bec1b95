/* Starting a child. child_control.c has the time until its end, and child_outcome.c what it left. */
#include "study/run/child.h"

#include <errno.h>
#include <fcntl.h>
#include <omp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/os/system.h"
#include "base/os/threads.h"
#include "base/paths.h"
#include "trainer/config/config_keys.h"
#include "trainer/run_folder/run_files.h"

enum { NOT_STARTED = 127 };

char *child_executable(const char *executable, Error *error)
{
    char *path = executable[0] ? realpath(executable, NULL) : system_executable_path(error);
    if (!executable[0])
        return path;
    const char *cause = !path || access(path, X_OK) != 0             ? strerror(errno)
                        : path_is_folder(path)                       ? "a folder"
                        : strcmp(path_name(path), "hslm-train") == 0 ? "it can only train"
                                                                     : NULL;
    if (!cause)
        return path;
    error_set(error, ERROR_REFUSED, "executable %s: %s; name a build's bin/hslm", executable, cause);
    free(path);
    return NULL;
}

static size_t count_words(const char *const *words)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}

static bool is_local(const Launch *launch)
{
    return !launch->launcher || !launch->launcher->child;
}

static int threads_of(const Launch *launch)
{
    if (launch->threads || !is_local(launch))
        return launch->threads;
    int share = omp_get_max_threads() / (launch->parts ? launch->parts : 1);
    return share ? share : 1;
}

/* The caller frees the array, whose words stay their owners'. `threads` may be NULL. */
static const char **whole_command(const Launch *launch, const char *const *words, const char *threads)
{
    const char **command = allocate(cJSON_GetArraySize(launch->launcher) + count_words(words) + 4, sizeof *command);
    size_t count = 0;
    for (const cJSON *word = is_local(launch) ? NULL : launch->launcher->child; word; word = word->next)
        command[count++] = word->valuestring;
    command[count++] = launch->executable;
    while (*words)
        command[count++] = *words++;
    if (threads) {
        command[count++] = "--threads";
        command[count] = threads;
    }
    return command;
}

static int open_beside(const char *stem, const char *ending, int flags, Error *error)
{
    char *path = format_text("%s%s", stem, ending);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
    if (descriptor < 0)
        error_set(error, ERROR_FAILED, "%s: cannot write: %s", path, strerror(errno));
    free(path);
    return descriptor;
}

static _Noreturn void become(const char **command, bool launched, int output, int log, const sigset_t *mask)
{
    if (launched) /* a signal to our whole group must reach a launcher only through us; see child_wind_down */
        setsid();
    signal(SIGTERM, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGUSR1, SIG_IGN); /* a request to save must not kill a child that is not listening yet */
    pthread_sigmask(SIG_SETMASK, mask, NULL);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC); /* a launcher such as srun would take our input */
    if (dup2(nothing, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0)
        execvp(command[0], (char *const *)command);
    dprintf(log, "cannot start %s: %s%s\n", command[0], strerror(errno),
            launched ? "; put it on the PATH, or change the study's launcher" : "");
    _exit(NOT_STARTED);
}

/* Signals wait until the child has dropped our handlers, which would swallow an early request to stop. */
static pid_t spawn(const Launch *launch, const char **command, int output, int log, Error *error)
{
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask);
    bool shares = is_local(launch) && launch->parts;
    pid_t id = system_fork_child(shares ? launch->part : 0, shares ? launch->parts : 1);
    if (id == 0 && launch->threads) /* an arm must be what it claims, however few CPUs it gets */
        threads_allow_oversubscribing();
    if (id == 0)
        become(command, !is_local(launch), output, log, &mask);
    if (id < 0)
        error_set(error, ERROR_FAILED, "cannot start %s: %s", command[0], strerror(errno));
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return id > 0 ? id : 0;
}

bool child_start(Child *child, const Launch *launch, const char *const *words, Error *error)
{
    *child = (Child){.is_launched = !is_local(launch)};
    snprintf(child->stem, sizeof child->stem, "%s", launch->stem);
    int log = open_beside(launch->stem, ".log", O_APPEND, error);
    int output = log < 0 ? -1 : open_beside(launch->stem, ".out", O_TRUNC, error);
    if (output >= 0) {
        NumberText threads = number_text(threads_of(launch));
        const char **command = whole_command(launch, words, threads_of(launch) ? threads.text : NULL);
        dprintf(log, "$ %s", command[0]);
        for (size_t i = 1; command[i]; i++)
            dprintf(log, " %s", command[i]);
        dprintf(log, "\n");
        child->id = spawn(launch, command, output, log, error);
        free((void *)command);
        close(output);
    }
    if (log >= 0)
        close(log);
    return child->id;
}

static bool write_changed_keys(const char *path, const Config *config, Error *error)
{
    cJSON *object = cJSON_CreateObject();
    Config defaults = config_defaults();
    for (const ConfigKey *key = config_keys; key->name; key++)
        if (key->llama_default_text || key_differs(key, config, &defaults))
            cJSON_AddItemToObject(object, key->name, key_value(key, config));
    bool ok = json_write_file(path, object, error);
    cJSON_Delete(object);
    return ok;
}

bool child_start_training(Child *child, const Launch *launch, const Config *config, const char *folder,
                          const char *const *flags, Error *error)
{
    char *path = format_text("%s.json", launch->stem);
    const char *first[] = {"train", "--config", path, "--out", folder};
    const char **words = allocate(LENGTH(first) + count_words(flags) + 1, sizeof *words);
    for (size_t i = 0; i < LENGTH(first) + count_words(flags); i++)
        words[i] = i < LENGTH(first) ? first[i] : flags[i - LENGTH(first)];
    FileStamp metrics = file_stamp(folder, RUN_METRICS);
    bool ok = write_changed_keys(path, config, error) && child_start(child, launch, words, error);
    child->metrics_at_start = metrics;
    snprintf(child->folder, sizeof child->folder, "%s", folder);
    free((void *)words);
    free(path);
    return ok;
}
