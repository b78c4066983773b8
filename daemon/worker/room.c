/*
 * Holds back an alloc that would pass its quota while the user's closed connections on this worker
 * still have memory. The alloc can overtake the news of a close, and the jobs that it left running.
 * One of host memory also waits while the sweeper is behind.
 */
#include "daemon/worker/connection.h"

enum {
    LOOK_PERIOD_MS = 1,
    LEAST_LOOKS = 2, /* so that the sockets are read in between */
    MOST_LOOKS = 1000
};

static uv_timer_t timer;

static bool lacks_room(const struct connection *connection)
{
    return buffer_lacks_room(connection->link.payer, connection->wish.place,
                             connection->wish.bytes);
}

static bool awaits_sweeper(const struct connection *connection)
{
    return connection->wish.place == ON_HOST && sweeper_is_behind();
}

static void look_again(uv_timer_t *)
{
    bool is_leaving[MAX_ACCOUNTS] = {}, somebody_waits = false;
    for (const struct connection *each = connections; each; each = each->next)
        if ((each->is_over || each->link.broken) && each->handles.count)
            is_leaving[connection_user(each)] = true;
    for (struct connection *each = connections; each; each = each->next) {
        if (each->blocker != BY_QUOTA)
            continue;
        int most_looks = is_leaving[connection_user(each)] ? MOST_LOOKS : LEAST_LOOKS;
        if (awaits_sweeper(each) || (++each->wish.looks < most_looks && lacks_room(each))) {
            somebody_waits = true;
        } else {
            each->blocker = NOT_BLOCKED;
            connection_activate(each);
            uv_stop(timer.loop); /* or the loop could go on to sleep */
        }
    }
    if (!somebody_waits)
        uv_timer_stop(&timer);
}

bool room_is_awaited(struct connection *connection, enum place place, size_t bytes)
{
    connection->wish.place = place;
    connection->wish.bytes = bytes;
    if (!awaits_sweeper(connection) && (connection->wish.looks || !lacks_room(connection)))
        return false;
    connection->blocker = BY_QUOTA;
    if (!timer.loop)
        uv_timer_init(uv_default_loop(), &timer);
    if (!uv_is_active((uv_handle_t *)&timer))
        uv_timer_start(&timer, look_again, LOOK_PERIOD_MS, LOOK_PERIOD_MS);
    return true;
}
