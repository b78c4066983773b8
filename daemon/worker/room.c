/*
 * Holds back an alloc that would pass its quota until the user's closed connections have given
 * their memory back. The alloc can overtake the news of a close, and the jobs that it left running.
 */
#include "daemon/worker/connection.h"

enum { LOOK_PERIOD_MS = 1, PATIENCE_NS = 1000000000 };

static uv_timer_t timer;

static size_t user_of(const struct connection *connection)
{
    return (size_t)(connection->link.payer - ledger->users);
}

static void look_again(uv_timer_t *)
{
    bool is_leaving[MAX_ACCOUNTS] = {}, somebody_waits = false;
    uint64_t now_ns = os_now_ns();
    for (const struct connection *each = connections; each; each = each->next)
        is_leaving[user_of(each)] |= each->is_over || each->link.broken;
    for (struct connection *each = connections; each; each = each->next) {
        if (each->blocker != BY_QUOTA)
            continue;
        uint64_t waited_ns = now_ns - each->short_since_ns;
        if (waited_ns < (is_leaving[user_of(each)] ? PATIENCE_NS : LOOK_PERIOD_MS * 1000000)) {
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
    if (connection->short_since_ns || !buffer_lacks_room(connection->link.payer, place, bytes))
        return false;
    connection->short_since_ns = os_now_ns();
    connection->blocker = BY_QUOTA;
    if (!timer.loop)
        uv_timer_init(uv_default_loop(), &timer);
    if (!uv_is_active((uv_handle_t *)&timer))
        uv_timer_start(&timer, look_again, LOOK_PERIOD_MS, LOOK_PERIOD_MS);
    return true;
}
