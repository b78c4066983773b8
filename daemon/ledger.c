/* Charges users for what they hold, and refuses what would pass a quota. */
#include "daemon/ledger.h"

#include "daemon/host_memory.h"

#include <inttypes.h>
#include <uv.h>

const char *const resource_names[] = {"device_memory", "pinned_memory", "pinned_buffers"};

struct ledger *ledger;
int ledger_column;

int64_t account_total(const struct account *account, enum resource resource)
{
    int64_t total = 0;
    for (int column = 0; column < COLUMNS; column++)
        total += account->held[resource][column];
    return total;
}

void ledger_strike_out(int column, size_t user_count)
{
    ledger->daemon.held[PINNED_MEMORY][column] = 0;
    for (size_t i = 0; i < user_count; i++)
        for (int resource = 0; resource < RESOURCE_COUNT; resource++)
            ledger->users[i].held[resource][column] = 0;
}

static bool add_and_fit(struct account *account, enum resource resource, size_t amount)
{
    account->held[resource][ledger_column] += (int64_t)amount;
    return account_total(account, resource) <= account->quotas[resource];
}

/* Adding before looking means that two who race may both be refused, but never both served. */
static bool take(struct account *account, enum resource resource, size_t amount)
{
    if (amount > (size_t)account->quotas[resource])
        return false;
    if (add_and_fit(account, resource, amount))
        return true;
    account->held[resource][ledger_column] -= (int64_t)amount;
    return false;
}

uint64_t host_memory_total(void)
{
    uint64_t total = uv_get_total_memory(), allowed = uv_get_constrained_memory();
    return allowed && allowed < total ? allowed : total;
}

bool host_memory_take(size_t bytes)
{
    return take(&ledger->daemon, PINNED_MEMORY, bytes);
}

void host_memory_give(size_t bytes)
{
    ledger->daemon.held[PINNED_MEMORY][ledger_column] -= (int64_t)bytes;
}

bool account_refuse(struct account *account, enum resource resource, size_t amount,
                    struct error *error)
{
    char wanted[SIZE_TEXT_BYTES], quota[SIZE_TEXT_BYTES], held[SIZE_TEXT_BYTES];
    account->refusals++;
    if (resource == PINNED_BUFFERS)
        return fail(error, GPUC_E_LIMIT, "you have your pinned_buffers limit of %" PRId64,
                    (int64_t)account->quotas[resource]);
    return fail(error, GPUC_E_LIMIT, "%s more would pass your %s limit of %s; you hold %s",
                quantity_size_text((int64_t)amount, wanted), resource_names[resource],
                quantity_size_text(account->quotas[resource], quota),
                quantity_size_text(account_total(account, resource), held));
}

bool account_take(struct account *account, enum resource resource, size_t amount,
                  struct error *error)
{
    char quota[SIZE_TEXT_BYTES];
    if (!account)
        return true;
    if (resource == PINNED_MEMORY && !host_memory_take(amount))
        return fail(error, GPUC_E_NO_MEMORY,
                    "no room for %zu bytes of host memory under the daemon's host_memory of %s",
                    amount, quantity_size_text(ledger->daemon.quotas[resource], quota));
    if (take(account, resource, amount))
        return true;
    if (resource == PINNED_MEMORY)
        host_memory_give(amount);
    return account_refuse(account, resource, amount, error);
}

bool account_overdraw(struct account *account, size_t amount)
{
    bool fits_host = add_and_fit(&ledger->daemon, PINNED_MEMORY, amount);
    return add_and_fit(account, PINNED_MEMORY, amount) && fits_host;
}

void account_give(struct account *account, enum resource resource, size_t amount)
{
    if (!account)
        return;
    account->held[resource][ledger_column] -= (int64_t)amount;
    if (resource == PINNED_MEMORY)
        host_memory_give(amount);
}
