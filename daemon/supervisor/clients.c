/* Serves a connection until it needs a device, then hands it to a worker. */
#include "daemon/methods.h"
#include "daemon/platform/process.h"
#include "daemon/supervisor/supervisor.h"

#include <utlist.h>

enum {
    LONGEST_GREETING = 16 << 10, /* a longer first message is a job, which a worker should read */
    LIMIT_PATIENCE_MS = 50,
    LIMIT_RETRY_MS = 5,
    MOST_UNPLACED = 16 /* of a user's sockets: the other spare ones stay free for gpuctl */
};

struct handover {
    uv_write_t request;
    struct writer message;
    struct client *client;
};

static void free_if_done(struct client *client)
{
    if (!client->link_is_open && !client->worker)
        free(client);
}

static void link_closed(struct link *link)
{
    struct client *client = CONTAINER(link, struct client, link);
    client->link_is_open = false;
    free_if_done(client);
}

void client_add_usage(const struct client *client, struct usage by_device[MAX_DEVICES])
{
    const struct counters *counters = &client->worker->board->seats[client->seat];
    struct usage *usage = &by_device[device_number(client->worker->device)];
    usage->connections++;
    usage->jobs += (uint64_t)counters->jobs;
    usage->errors += (uint64_t)counters->errors;
    usage->busy_ns += (uint64_t)counters->busy_ns;
}

static void part_from_worker(struct client *client)
{
    struct worker *worker = client->worker;
    DL_DELETE(supervisor.clients, client);
    if (!client->user)
        return;
    client->user->sockets--;
    if (!worker)
        return;
    if (client->is_seated) {
        client_add_usage(client, client->user->past);
        worker->seats[client->seat] = nullptr;
        compiles_forget(worker, client);
    }
    client->worker = nullptr;
    client->user->connections--;
    if (!--worker->device->client_count && worker->device->is_draining)
        device_drain(worker->device, 0);
    worker->client_count--;
    worker->departed_count -= client->has_departed;
    if (worker->is_private)
        private_end_if_deserted(worker);
}

void client_leave(struct client *client)
{
    part_from_worker(client);
    free_if_done(client);
}

void client_drop(struct client *client)
{
    part_from_worker(client);
    link_close(&client->link, link_closed);
}

void client_refuse(struct client *client, const struct message *message, const struct error *error)
{
    if (client->user && (error->status == GPUC_E_LIMIT || error->status == GPUC_E_DENIED))
        user_note_refusal(client->user, error);
    link_send_error(&client->link, message, error);
    client_drop(client);
}

static void handed_over(uv_write_t *request, int status)
{
    struct handover *handover = CONTAINER(request, struct handover, request);
    (void)status; /* a worker that cannot be written to is ending, and its clients with it */
    link_close(&handover->client->link, link_closed);
    writer_destroy(&handover->message);
    free(handover);
}

static bool hand_over(struct client *client, struct error *error)
{
    struct worker *worker = client->worker;
    struct link *link = &client->link;
    struct handover *handover = malloc(sizeof *handover);
    if (!handover)
        return fail(error, GPUC_E_NO_MEMORY, "the daemon has no memory for a connection");
    while (worker->seats[worker->next_seat])
        worker->next_seat = (worker->next_seat + 1) % BOARD_SEATS;
    client->seat = worker->next_seat;
    worker->board->seats[client->seat] = (struct counters){0};
    account_command(client->peer.pid, client->command);
    client->counted_ms = uv_now(uv_default_loop());
    if (worker->is_private)
        private_seat(client);
    handover->client = client;
    writer_init(&handover->message);
    msgpack_packer *packer = wire_notification(&handover->message, "adopt", 5);
    msgpack_pack_uint64(packer, client->seat);
    msgpack_pack_int64(packer, handover_token(&link->pipe, &worker->process));
    pack_string(packer, client->peer.user);
    msgpack_pack_bin_with_body(packer, link->input + link->start, link_unread(link));
    msgpack_pack_int64(packer, client->user - supervisor.users);
    const msgpack_sbuffer *bytes = &handover->message.buffer;
    if (handover->message.failed ||
        handover_write(&handover->request, &worker->control.pipe,
                       uv_buf_init(bytes->data, (unsigned)bytes->size), &link->pipe, handed_over)) {
        writer_destroy(&handover->message);
        free(handover);
        return fail(error, GPUC_E_LOST, "the worker ended before it took the connection");
    }
    worker->seats[client->seat] = client;
    client->is_seated = true;
    return true;
}

static void retry_waiting(uv_timer_t *)
{
    clients_place_waiting();
}

/* A hello can overtake the news that its user has just closed another connection. */
static bool waits_for_room(struct client *client, const struct error *refusal)
{
    static uv_timer_t timer;
    uint64_t now_ms = uv_now(uv_default_loop());
    if (refusal->status != GPUC_E_LIMIT ||
        client->user->sockets - client->user->connections > MOST_UNPLACED)
        return false;
    if (!client->first_limited_ms)
        client->first_limited_ms = now_ms;
    if (!uv_is_active((uv_handle_t *)&timer))
        supervisor_start_timer(&timer, retry_waiting, LIMIT_RETRY_MS);
    return now_ms - client->first_limited_ms < LIMIT_PATIENCE_MS;
}

/* message is null while the first job is still arriving. */
static void place(struct client *client, const struct message *message, const struct op *op)
{
    struct error error;
    msgpack_object options = {MSGPACK_OBJECT_NIL};
    if (op && op->action == DO_HELLO)
        options = message->params.ptr[0];
    link_set_reading(&client->link, false);
    client->is_waiting = client->has_spoken = true;
    if (!client->worker) {
        if (!placement_choose(client, options, &client->worker, &error) &&
            !waits_for_room(client, &error)) {
            client_refuse(client, message, &error);
            return;
        }
        if (!client->worker)
            return;
        client->worker->client_count++;
        client->user->connections++;
        client->worker->device->client_count++;
    }
    /* Replies that are still queued here would come out in the middle of the worker's. */
    if (!client->worker->is_ready || client->worker->is_ending || link_unsent(&client->link))
        return;
    client->is_waiting = false;
    if (!hand_over(client, &error))
        client_refuse(client, message, &error);
}

/* Unless it fails or sets awaited_reload, it leaves the reply in link_writer. */
static bool carry_out(struct client *client, const struct message *message, enum action action,
                      struct error *error)
{
    if (action == DO_STATUS)
        status_describe(wire_result(link_writer(), message->id), client);
    else if (action == DO_API_INFO)
        methods_describe(wire_result(link_writer(), message->id));
    else if (action != DO_CANCEL)
        return admin_answer(client, message, action, error);
    else if (private_cancel(client, message->params.ptr[0], error))
        msgpack_pack_nil(wire_result(link_writer(), message->id));
    else
        return false;
    return true;
}

/* False when the message is one for a worker. */
static bool answer(struct client *client, const struct message *message, const struct op **op)
{
    struct error error;
    enum type type;
    bool known = method_find(message, op, &type, &error);
    enum action action = known ? (*op)->action : DO_STATUS;
    if (message->kind != REQUEST || (action != DO_STATUS && action != DO_API_INFO &&
                                     (action < DO_CANCEL || action > DO_RELOAD)))
        return false;
    client->has_spoken = true;
    if (!known || !carry_out(client, message, action, &error))
        wire_error(link_writer(), message->id, &error);
    if (!client->awaited_reload)
        link_send(&client->link, link_writer());
    return true;
}

/* False when that was the end of the client. */
static bool identify(struct client *client)
{
    struct error error;
    if (!listener_identify(&client->link.pipe, &client->peer)) {
        client->link.broken |= link_unread(&client->link) > 0;
        return true;
    }
    if (user_admit(client, &error))
        return true;
    client_refuse(client, nullptr, &error);
    return false;
}

static void serve(struct link *link)
{
    struct client *client = CONTAINER(link, struct client, link);
    if (!client->user && !identify(client))
        return;
    while (!client->is_seated && !client->awaited_reload && !link->broken &&
           !link_is_backed_up(link)) {
        struct message message;
        struct error error;
        const struct op *op = nullptr;
        ptrdiff_t length = link_peek(link, &message, &error);
        if (length < 0)
            client_refuse(client, nullptr, &error);
        else if (!length && link_unread(link) > LONGEST_GREETING)
            place(client, nullptr, nullptr);
        else if (!length)
            break;
        else if (!answer(client, &message, &op))
            place(client, &message, op);
        else {
            link_consume(link, (size_t)length);
            continue;
        }
        return;
    }
    if (client->is_seated)
        return;
    bool is_owed = link_unsent(link) || client->awaited_reload;
    if (!is_owed)
        link_retry_input(link);
    if (link->broken || (link->ended && !is_owed))
        client_drop(client);
    else
        link_set_reading(link, !client->awaited_reload && !link_is_backed_up(link));
}

void clients_accept(void)
{
    static uint64_t last_id;
    struct client *client;
    while (!(client = calloc(1, sizeof *client)))
        uv_sleep(10); /* libuv would accept nobody until this connection has been */
    client->id = ++last_id;
    client->accepted_ms = uv_now(uv_default_loop());
    link_init(&client->link, uv_default_loop(), CLIENT_LINK, serve);
    client->link_is_open = true;
    DL_APPEND(supervisor.clients, client);
    patrol_soon();
    if (listener_accept(supervisor.listener, &client->link.pipe))
        serve(&client->link);
    else
        client_drop(client);
}

void clients_place_waiting(void)
{
    struct client *client, *next;
    DL_FOREACH_SAFE(supervisor.clients, client, next)
        if (client->is_waiting)
            serve(&client->link);
}

void clients_answer_reload(uint64_t reload, const struct error *error)
{
    struct client *client, *next;
    DL_FOREACH_SAFE(supervisor.clients, client, next) {
        if (client->awaited_reload != reload)
            continue;
        client->awaited_reload = 0;
        if (error)
            wire_error(link_writer(), client->reload_message_id, error);
        else
            msgpack_pack_nil(wire_result(link_writer(), client->reload_message_id));
        link_send(&client->link, link_writer());
        serve(&client->link);
    }
}

void clients_lose_worker(struct worker *worker)
{
    struct client *client, *next;
    if (status_is_fault(worker->error.status)) /* one that was about to join caused nothing */
        error_set(&worker->error, GPUC_E_LOST, "the group's worker has just ended");
    DL_FOREACH_SAFE(supervisor.clients, client, next) {
        struct message message;
        struct error unused;
        if (client->worker != worker)
            continue;
        if (client->is_seated)
            client_leave(client);
        else
            client_refuse(client,
                          link_peek(&client->link, &message, &unused) > 0 ? &message : nullptr,
                          &worker->error);
    }
}
