/* Tests the cgroup limits and the peak memory figure. */
#include "tests/support/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/os/system.h"

/* Reads the limits from a made-up tree. `files` holds pairs of a path and its text, and ends with NULL. */
static CgroupLimits limits_with(const char *const *files)
{
    char root[] = "cgroups-XXXXXX";
    assert_non_null(mkdtemp(root));
    for (; *files; files += 2) {
        Error error;
        char *path = path_join(root, files[0]), *folder = path_folder(path);
        assert_true(make_folders(folder, &error) && write_file(path, files[1], strlen(files[1]), &error));
        free(folder);
        free(path);
    }
    CgroupLimits limits = system_cgroup_limits(root);
    remove_tree(root);
    return limits;
}

static void version_2_takes_the_tightest_group_on_the_way_up(void **unused)
{
    // clang-format off
    CgroupLimits limits = limits_with((const char *[]){
        "proc/self/cgroup", "0::/job/step\n",
        "sys/fs/cgroup/job/cpu.max", "250000 100000\n",
        "sys/fs/cgroup/job/memory.max", "max\n",
        "sys/fs/cgroup/job/step/cpu.max", "max 100000\n",
        "sys/fs/cgroup/job/step/memory.max", "5000\n",
        "sys/fs/cgroup/job/step/memory.stat", "anon_thp 7\nanon 1000\nfile 3000\n",
        NULL});
    // clang-format on
    assert_true(limits.cpus == 2.5 && limits.free_bytes == 4000);
}

static void version_1_in_a_container_has_its_group_at_the_root(void **unused)
{
    // clang-format off
    CgroupLimits limits = limits_with((const char *[]){
        "proc/self/cgroup", "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n",
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n",
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes", "9000\n",
        "sys/fs/cgroup/memory/memory.stat", "total_rss_huge 7\ntotal_rss 2000\n",
        NULL});
    // clang-format on
    assert_true(limits.cpus == 0.5 && limits.free_bytes == 7000);
}

static void shared_memory_is_not_free(void **unused)
{
    // clang-format off
    CgroupLimits v2 = limits_with((const char *[]){
        "proc/self/cgroup", "0::/\n",
        "sys/fs/cgroup/memory.max", "9000\n",
        "sys/fs/cgroup/memory.high", "max\n",
        "sys/fs/cgroup/memory.stat", "anon 1000\nfile 5000\nshmem_thp 7\nshmem 3000\n",
        NULL});
    CgroupLimits v1 = limits_with((const char *[]){
        "proc/self/cgroup", "5:memory:/\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes", "9000\n",
        "sys/fs/cgroup/memory/memory.stat", "shmem 7\ntotal_cache 5000\ntotal_rss 1000\ntotal_shmem 3000\n",
        NULL});
    // clang-format on
    assert_true(v2.free_bytes == 5000 && v1.free_bytes == 5000);
}

static void memory_high_is_a_limit(void **unused)
{
    // clang-format off
    CgroupLimits limits = limits_with((const char *[]){
        "proc/self/cgroup", "0::/\n",
        "sys/fs/cgroup/memory.max", "max\n",
        "sys/fs/cgroup/memory.high", "4000\n",
        "sys/fs/cgroup/memory.stat", "anon 1000\n",
        NULL});
    // clang-format on
    assert_true(limits.free_bytes == 3000);
}

static void no_quota_is_no_limit(void **unused)
{
    // clang-format off
    CgroupLimits limits = limits_with((const char *[]){
        "proc/self/cgroup", "4:cpu:/\n",
        "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n",
        "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n",
        NULL});
    // clang-format on
    assert_true(isinf(limits.cpus) && isinf(limits.free_bytes));
}

static void peak_rss_follows_touched_memory(void **unused)
{
    enum { KILOBYTES = 32 << 10 };
    int64_t before = system_peak_rss_kb();
    volatile char *block = malloc((size_t)KILOBYTES << 10);
    for (size_t i = 0; i < KILOBYTES; i++)
        block[i << 10] = 1;
    assert_in_range(system_peak_rss_kb() - before, KILOBYTES * 3 / 4, 2 * KILOBYTES);
    free((void *)block);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_takes_the_tightest_group_on_the_way_up),
        cmocka_unit_test(version_1_in_a_container_has_its_group_at_the_root),
        cmocka_unit_test(shared_memory_is_not_free),
        cmocka_unit_test(memory_high_is_a_limit),
        cmocka_unit_test(no_quota_is_no_limit),
        cmocka_unit_test(peak_rss_follows_touched_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
