#include "data/store/file_watch.h"

#include <unistd.h>

#include "base/os/clock.h"
#include "base/os/system.h"

static bool same_stamp(const struct stat *a, const struct stat *b)
{
    return a->st_size == b->st_size && system_same_modification_time(a, b) && a->st_ctim.tv_sec == b->st_ctim.tv_sec &&
           a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* Two writes this close together may get the same time. Some file systems count whole seconds, or even pairs of them,
 * and the others go by the kernel's tick. */
static double resolution_seconds(const struct stat *stamp)
{
    return stamp->st_ctim.tv_nsec ? 0.025 : 2.025;
}

static double age_seconds(const struct stat *stamp)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)(now.tv_sec - stamp->st_ctim.tv_sec) + 1e-9 * (double)(now.tv_nsec - stamp->st_ctim.tv_nsec);
}

/* A write stamps the file before it copies its bytes. This seek takes the lock that the write holds until it ends. */
static void wait_for_writers(int descriptor)
{
    lseek(descriptor, 0, SEEK_DATA);
}

void file_watch_renew(FileWatch *watch, int descriptor)
{
    struct stat stamp;
    watch->trusted = false;
    if (fstat(descriptor, &stamp) != 0)
        return;
    if (!same_stamp(&stamp, &watch->stamp))
        *watch = (FileWatch){stamp, clock_seconds()};
    /* A file server's clock may be ahead of ours, so the time since we first saw the stamp counts too. */
    double resolution = resolution_seconds(&stamp);
    watch->trusted = age_seconds(&stamp) > resolution || clock_seconds() - watch->seen_at > resolution;
    wait_for_writers(descriptor);
}

bool file_watch_vouches(const FileWatch *watch, int descriptor)
{
    struct stat stamp;
    return watch->trusted && fstat(descriptor, &stamp) == 0 && same_stamp(&stamp, &watch->stamp);
}
