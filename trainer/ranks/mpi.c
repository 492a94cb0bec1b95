/* The Transport over MPI. It is built as a loadable module, so that the program runs where MPI is not installed. */
#include <mpi.h>
#include <sys/param.h>

#include "base/version.h"
#include "trainer/ranks/transport.h"

enum { MESSAGE_BYTES_MAX = 4 << 20 }; /* MPI counts in an int */

static void start(int *own, int *count)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, own);
    MPI_Comm_size(MPI_COMM_WORLD, count);
}

static void finish(void)
{
    MPI_Finalize();
}

static void swap(const void *out, size_t out_size, int to, void *in, size_t in_size, int from)
{
    for (size_t sent = 0, received = 0; sent < out_size || received < in_size;) {
        int sending = (int)MIN(out_size - sent, MESSAGE_BYTES_MAX);
        int receiving = (int)MIN(in_size - received, MESSAGE_BYTES_MAX);
        MPI_Sendrecv((const char *)out + sent, sending, MPI_BYTE, sending ? to : MPI_PROC_NULL, 0,
                     (char *)in + received, receiving, MPI_BYTE, receiving ? from : MPI_PROC_NULL, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        sent += (size_t)sending;
        received += (size_t)receiving;
    }
}

static void broadcast(void *bytes, int size, int from)
{
    MPI_Bcast(bytes, size, MPI_BYTE, from, MPI_COMM_WORLD);
}

static void highest(int *values, int count)
{
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
}

static int count_neighbours(int group)
{
    MPI_Comm machine, members;
    int count;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_split(machine, group, 0, &members);
    MPI_Comm_size(members, &count);
    MPI_Comm_free(&members);
    MPI_Comm_free(&machine);
    return count;
}

const Transport hslm_mpi_transport = {
    {hslm_commit, sizeof(Transport)}, start, finish, swap, broadcast, highest, count_neighbours};
