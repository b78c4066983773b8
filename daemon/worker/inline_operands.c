/* Operands that travel inside messages: kept for the job, and sent back in its reply. */
#include "daemon/worker/connection.h"
#include "proto/column_major.h"

#include <stdlib.h>

enum {
    ALIGNMENT = 16,
    REPLY_OVERHEAD = 256,
    /* The loop copies no more in or out, since every other connection would wait for it. */
    MOST_COPIED_BYTES = TRAY_BYTES
};
static_assert((int)RING_MESSAGE_BYTES < (int)MOST_COPIED_BYTES, "longer messages lie in a link");
static_assert(9 + 5 * SLOT_COUNT <= REPLY_OVERHEAD, "an envelope, and a header for each output");

struct parcel {
    size_t bytes; /* that are paid for */
    size_t output_count, output_bytes;
    uv_buf_t outputs[SLOT_COUNT];
    char framing[REPLY_OVERHEAD]; /* what comes before each output that is sent in place */
    char *message;                /* null, or the block in which the given operands stay */
    char *data;                   /* for the rest: the runner's tray, or else `own` */
    alignas(ALIGNMENT) char own[];
};

static bool is_inline(const struct param *param, const msgpack_object *object,
                      const struct operand *operand)
{
    return param->kind == P_OPERAND && object->type != MSGPACK_OBJECT_ARRAY &&
           (operand->bytes || (param->access & WRITES));
}

static size_t given_bytes(const msgpack_object *object)
{
    bool is_bytes = object->type == MSGPACK_OBJECT_BIN || object->type == MSGPACK_OBJECT_STR;
    return is_bytes ? object->via.bin.size : 0;
}

/* An output comes back as long as it went, or as long as it has to be when it went as nil. */
static size_t kept_bytes(const msgpack_object *object, const struct operand *operand)
{
    return given_bytes(object) ? given_bytes(object) : operand->bytes;
}

static size_t aligned(size_t bytes)
{
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static void free_parcel(void *parcel)
{
    free(((struct parcel *)parcel)->message);
    free(parcel);
}

static void send_in_place(struct link *link, const struct flight *flight, struct parcel *parcel)
{
    struct writer *writer = link_writer();
    uv_buf_t parts[2 * SLOT_COUNT];
    size_t count = 0, framed = 0;
    msgpack_pack_array(reply_begin(flight), parcel->output_count);
    for (size_t i = 0; i < parcel->output_count; i++, framed = writer->buffer.size) {
        msgpack_pack_bin(&writer->packer, parcel->outputs[i].len);
        parts[count++] =
            uv_buf_init(parcel->framing + framed, (unsigned)(writer->buffer.size - framed));
        parts[count++] = parcel->outputs[i];
    }
    if (writer->failed)
        link->broken = true;
    else
        memcpy(parcel->framing, writer->buffer.data, framed);
    link_send_in_place(link, parts, count, (struct loan){parcel, parcel->bytes, free_parcel});
}

static bool send_outputs(struct connection *connection, const struct flight *flight, bool ran,
                         struct error *)
{
    struct parcel *parcel = flight->payload;
    bool is_answered = ran && flight->is_request;
    if (is_answered && parcel->output_bytes > MOST_COPIED_BYTES) {
        send_in_place(&connection->link, flight, parcel);
        return true;
    }
    /* First, since the link pays for its own copy. */
    account_give(connection->link.payer, PINNED_MEMORY, parcel->bytes);
    if (is_answered) {
        msgpack_packer *packer = reply_begin(flight);
        msgpack_pack_array(packer, parcel->output_count);
        for (size_t i = 0; i < parcel->output_count; i++)
            msgpack_pack_bin_with_body(packer, parcel->outputs[i].base, parcel->outputs[i].len);
        reply_send(connection, flight);
    }
    free_parcel(parcel);
    return true;
}

bool inline_operands_present(const struct call *call)
{
    const struct job *job = &call->task.job;
    for (int i = 0; i < job->op->param_count; i++) {
        const struct param *param = &job->op->params[i];
        if (param->kind == P_OPERAND &&
            is_inline(param, &call->message.params.ptr[i], &job->operands[param->index]) &&
            (call->flight.is_request || job->operands[param->index].bytes))
            return true;
    }
    return false;
}

static bool keep_message(struct call *call, struct parcel *parcel)
{
    size_t paid_bytes;
    parcel->message =
        link_consume_and_keep(&call->connection->link, call->message_bytes, &paid_bytes);
    if (!parcel->message)
        return false;
    call->message_bytes = 0;
    parcel->bytes += paid_bytes;
    return true;
}

static struct parcel *new_parcel(struct call *call, char *tray)
{
    const struct job *job = &call->task.job;
    size_t given = 0, all = 0, output_bytes = 0;
    for (int i = 0; i < job->op->param_count; i++) {
        const struct param *param = &job->op->params[i];
        const msgpack_object *object = &call->message.params.ptr[i];
        if (param->kind != P_OPERAND || !is_inline(param, object, &job->operands[param->index]))
            continue;
        size_t kept = kept_bytes(object, &job->operands[param->index]);
        given += aligned(given_bytes(object));
        all += aligned(kept);
        output_bytes += param->access & WRITES ? kept : 0;
    }
    if (REPLY_OVERHEAD + output_bytes > WIRE_MESSAGE_BYTES) {
        error_set(&call->error, GPUC_E_LIMIT, "%s: the reply would pass %d MiB: use a buffer",
                  job_name(job), WIRE_MESSAGE_BYTES >> 20);
        return nullptr;
    }
    bool fits_tray = tray && all <= TRAY_BYTES, stay_in_message = given > MOST_COPIED_BYTES;
    size_t bytes = stay_in_message ? all - given : all;
    struct account *payer = call->connection->link.payer;
    if (!account_take(payer, PINNED_MEMORY, bytes, &call->error))
        return nullptr;
    struct parcel *parcel = calloc(1, sizeof *parcel + (fits_tray ? 0 : bytes));
    if (parcel) {
        parcel->bytes = bytes;
        parcel->output_bytes = output_bytes;
        parcel->data = fits_tray ? tray : parcel->own;
        if (!stay_in_message || keep_message(call, parcel))
            return parcel;
    }
    free(parcel);
    account_give(payer, PINNED_MEMORY, bytes);
    error_set(&call->error, GPUC_E_NO_MEMORY, "%s: no room for %zu bytes of inline operands",
              job_name(job), all);
    return nullptr;
}

bool inline_operands_keep(struct call *call)
{
    struct job *job = &call->task.job;
    /* A job in pieces has no runner yet, and gives each one up. */
    const struct runner *runner = call->connection->runner;
    struct tray tray = runner ? runner_tray(runner) : (struct tray){0};
    struct parcel *parcel = new_parcel(call, tray.host);
    if (!parcel)
        return false;
    bool is_on_tray = parcel->data == tray.host;
    char *next = parcel->data;
    for (int i = 0; i < job->op->param_count; i++) {
        const struct param *param = &job->op->params[i];
        const msgpack_object *object = &call->message.params.ptr[i];
        if (param->kind != P_OPERAND || !is_inline(param, object, &job->operands[param->index]))
            continue;
        struct operand *operand = &job->operands[param->index];
        size_t bytes = kept_bytes(object, operand);
        /* Not aligned, but the executor only copies to and from what is WITH_USER. */
        bool stays = parcel->message && given_bytes(object);
        char *data = stays ? (char *)object->via.bin.ptr : next;
        next += stays ? 0 : aligned(bytes);
        if (!stays && given_bytes(object))
            memcpy(data, object->via.bin.ptr, bytes);
        else if (is_on_tray)
            memset(data, 0, bytes);
        if (param->access & WRITES)
            parcel->outputs[parcel->output_count++] = uv_buf_init(data, (unsigned)bytes);
        operand->address = is_on_tray ? tray.address + (data - tray.host) : data;
        if (is_on_tray && operand->place == WITH_USER)
            operand->place = ON_HOST;
    }
    job_to_column_major(job);
    call->task.is_lane_job = is_on_tray && worker.backend->lane_takes(job, &call->task.for_lane);
    call->task.payload = parcel;
    call->flight.conclude = send_outputs;
    return true;
}
