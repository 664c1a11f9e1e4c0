/* Finds a free slot, and frees those that dead processes left behind. */
#include "runtime/slot.h"

#include "base/macros.h"
#include "runtime/registration.h"
#include "runtime/thread.h"
#include "wire/owner.h"
#include "wire/populate.h"
#include "wire/rules.h"

/* Checking two for each one claimed keeps the dead ones fewer than the living. */
enum {
    CHECKS_PER_CLAIM = 2
};

static void sweep(uint64_t self, uint32_t checks)
{
    struct pk_registry *registry = pk_runtime.registry;
    uint32_t used = MIN(pk_registry_slots_used(registry), pk_runtime.window.slots);
    for (uint32_t i = 0; i < checks && i < used; i++) {
        struct pk_slot *slot = &registry->slot[ADD(&registry->sweep, 1) % used];
        uint64_t owner = LOAD(&slot->owner);
        if (owner && owner != self && pk_owner_is_dead(owner, self))
            pk_slot_release(slot, owner, self);
    }
}

/* One that this process held before it called exec. */
static bool is_left_from_exec(const struct pk_slot *slot, uint64_t self, uint64_t image)
{
    return LOAD(&slot->owner) == self && LOAD(&slot->incarnation) % 2 &&
           slot->identity.image != image;
}

static struct pk_slot *take_free(uint64_t self, uint64_t image)
{
    struct pk_registry *registry = pk_runtime.registry;
    for (uint32_t index = 0; index < pk_runtime.window.slots; index++) {
        struct pk_slot *slot = &registry->slot[index];
        if (index >= pk_registry_slots_used(registry)) {
            if (!pk_populate(slot, sizeof *slot))
                return NULL;
            SWAP_IF(&registry->slots_used, index, index + 1);
        }
        if (is_left_from_exec(slot, self, image))
            pk_slot_release(slot, self, self);
        if (!LOAD(&slot->owner) && SWAP_IF(&slot->owner, 0, self))
            return slot;
    }
    return NULL;
}

/* Those who have the old mapping may go on using it. */
static bool widen(void)
{
    struct pk_registry *wider = pk_runtime.window.slots < PK_SLOTS
                                    ? pk_registry_widen(&pk_runtime.window, pk_runtime.registry)
                                    : NULL;
    if (wider)
        STORE_RELEASE(&pk_runtime.registry, wider);
    return wider;
}

struct pk_slot *pk_slot_claim(const struct pk_identity *identity)
{
    uint64_t self = pk_process_owner();
    if (!self)
        return NULL;
    sweep(self, CHECKS_PER_CLAIM);
    struct pk_slot *slot = take_free(self, identity->image);
    if (!slot && widen())
        slot = take_free(self, identity->image);
    if (!slot) {
        sweep(self, PK_SLOTS);
        slot = take_free(self, identity->image);
    }
    if (!slot)
        return NULL;
    struct pk_registry *registry = pk_runtime.registry;
    slot->identity = *identity;
    STORE(&slot->standing_keywords, 0);
    STORE(&slot->channel_changes, 0);
    STORE(&slot->channel_changes_read, 0);
    STORE(&slot->acknowledged, LOAD(&registry->notice));
    STORE(&slot->attached, 0);
    STORE(&slot->attached_incarnation, LOAD(&slot->incarnation) | 1);
    /* Either a recorder that changes its session now sees this slot, or we see its change. */
    STORE(&slot->incarnation, LOAD(&slot->incarnation) | 1);
    pk_slot_apply(registry, slot);
    return slot;
}

/* A child made without the fork handlers borrows its parent's slots, and leaves them alone. */
void pk_slot_give_back(struct pk_slot *slot)
{
    uint64_t self = pk_process_owner();
    pk_slot_release(slot, self, self);
}
