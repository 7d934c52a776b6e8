/* Field rules, which are data. A set of rules maps each field's name to these keys, all optional:
 *
 *   type      string (the default), int or bool          oneOf     the values allowed
 *   each      the rule for a list's elements             pattern   a regular expression for the whole string
 *   values    the rule for a map's values                cidr      4, 6 or "any"
 *   fields    the rules for an object's members          min, max  of a number, a string's length or a list's
 *   ref       the kind that it is the id of              needs     a capability of the record referred to
 *   required  on create                                  error     the cloud's words for any fault in it
 *   default   when it is left out                        sample    likewise, through the control API
 *   fixed     only a create sets it                      input     read by the kind's code, and not stored
 *   unique    the refusal for a value in use             link      stores a ref as this link too
 *   nullable  a null is stored, rather than ignored */
#pragma once

#include "call.h"

/* Refuses each fault, and ignores unknown fields as the clouds do. With partial, nothing is required. */
bool rules_check(Call *call, const cJSON *rules, const cJSON *body, bool partial);
/* For the control API, where an unknown field is a mistake. */
bool rules_check_strictly(Call *call, const cJSON *rules, const cJSON *body);
/* Gives each missing field the value that its rule has under key. */
void rules_fill(const cJSON *rules, const char *key, cJSON *object);
/* The record, of the account or the catalogue, that a value with a ref rule names. */
Record *rule_target(const char *account, const cJSON *rule, const cJSON *value);
