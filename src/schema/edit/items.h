/* The kinds of element that can be edited, and how they refer to one another. */
#pragma once

#include "schema/edit/outline.h"

/* Lists of words have spaces between. */
struct item_kind {
    const char *name;       /* of its element */
    const char *group;      /* kinds of one group share names and an order */
    const char *list;       /* the element between it and its owner, or NULL */
    const char *owners;     /* kinds */
    const char *required;   /* attributes that stay when they are emptied */
    const char *key;        /* the attribute that names it */
    const char *references; /* the attributes of other items that may hold that name */
    const char *new_name;   /* a number follows it if it is taken */
    const char *number;     /* the attribute that numbers it, or NULL */
    unsigned first_number;
    const char *new_attributes; /* as XML */
};

/* NULL if there is none. */
const struct item_kind *item_kind_find(const char *name);
/* Makes it an item, if it is of a kind and in that kind's place. */
bool item_classify(struct xml_element *element);

bool words_have(const char *words, const char *word);
/* Without the blanks around it, as the checker reads it. */
struct bytes name_of(const char *value);

static inline bool item_is_in(const struct xml_element *element, const char *group)
{
    return element->kind && strcmp(element->kind->group, group) == 0;
}

const struct xml_element *item_provider(const struct xml_element *item);
/* What the name would mean to `user`, as a reference into the group. */
const struct xml_element *item_resolve(const struct xml_element *user, const char *group,
                                       struct bytes name);

/* A place where an item is named. */
struct reference {
    const struct xml_element *user;
    const struct xml_attribute *attribute;
    struct bytes name; /* within the attribute's value */
};

/* Finds the next reference to the item. Start from a zeroed one. */
bool item_next_reference(const struct xml_element *item, struct reference *reference);
