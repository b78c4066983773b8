/*
 * Where connections wait their turn for the lane or a runner. While a line has anybody in it, those
 * who are being served add nothing, and then go to its back. A line is in order of rounds, in each
 * of which a user has one turn.
 */
#include "daemon/worker/connection.h"

#include <utlist.h>

static struct connection *lines[LINE_COUNT];
static uint64_t rounds[LINE_COUNT];
static size_t waiting;

static struct share {
    int connections;
    uint64_t last_rounds[LINE_COUNT];
} shares[MAX_ACCOUNTS];
static int user_count;

static struct share *share_of(const struct connection *connection)
{
    return &shares[connection_user(connection)];
}

void lines_count_connection(const struct connection *connection, int change)
{
    struct share *share = share_of(connection);
    user_count -= share->connections > 0;
    share->connections += change;
    user_count += share->connections > 0;
}

/* A device works through all that it was given, so among users each has one long job at a time. */
static bool is_entitled(const struct connection *connection, enum line line)
{
    return line != LONG_LINE || user_count == 1 || !runners_work_long_for(connection->link.payer);
}

bool line_lets_go_long(const struct connection *connection)
{
    return runner_is_for_long(connection->runner) ||
           (is_entitled(connection, LONG_LINE) && runner_take_for_long(connection->runner));
}

/* A short job may not take the last runner from a long one that could have it. */
static bool has_room(enum line line)
{
    int owed = line == SHORT_LINE && lines[LONG_LINE] && runners_free(true);
    return line == LANE_LINE || runners_free(line == LONG_LINE) > owed;
}

bool line_is_empty(enum line line)
{
    return !lines[line];
}

static bool was_first(const struct call *call, enum line line)
{
    return call->was_first_in_line && call->connection->line == line;
}

bool line_admits(const struct call *call, enum line line)
{
    return (!lines[line] || was_first(call, line)) && has_room(line) &&
           is_entitled(call->connection, line);
}

static void take_place(struct connection *connection, enum line line)
{
    uint64_t *last = &share_of(connection)->last_rounds[line];
    struct connection *behind = lines[line];
    connection->round = *last = *last < rounds[line] ? rounds[line] : *last + 1;
    if (!behind || behind->prev_in_line->round <= connection->round) {
        DL_APPEND2(lines[line], connection, prev_in_line, next_in_line);
        return;
    }
    while (behind->round <= connection->round)
        behind = behind->next_in_line;
    DL_PREPEND_ELEM2(lines[line], behind, connection, prev_in_line, next_in_line);
}

void line_join(const struct call *call, enum line line)
{
    struct connection *connection = call->connection;
    if (was_first(call, line))
        DL_PREPEND2(lines[line], connection, prev_in_line, next_in_line);
    else
        take_place(connection, line);
    counter_set(&connection->counters->queued, 1);
    connection->line = line;
    connection->blocker = BY_LINE;
    waiting++;
}

void line_leave(struct connection *connection)
{
    if (connection == lines[connection->line])
        rounds[connection->line] = connection->round;
    DL_DELETE2(lines[connection->line], connection, prev_in_line, next_in_line);
    counter_set(&connection->counters->queued, 0);
    connection->blocker = NOT_BLOCKED;
    waiting--;
}

struct connection *line_whose_turn(enum line line)
{
    struct connection *first = lines[line] && has_room(line) ? lines[line] : nullptr;
    while (first && !is_entitled(first, line))
        first = first->next_in_line;
    return first;
}

size_t lines_waiting(void)
{
    return waiting;
}
