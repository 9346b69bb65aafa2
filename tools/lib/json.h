/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Output for programs.  A program that uses these links json-c. */
#ifndef TOOL_JSON_H
#define TOOL_JSON_H

#include <json-c/json_object.h>

/* NULL becomes null.  In a @text that is not UTF-8, each byte from 0x80 up becomes \xNN. */
struct json_object *json_text(const char *text);
void json_add_text(struct json_object *object, const char *key, const char *text);
void json_add_number(struct json_object *object, const char *key, uint64_t number);
/* The text lasts as long as @object does. */
const char *json_format(struct json_object *object);
/* Print and free @object. */
void json_print(struct json_object *object);

#endif /* TOOL_JSON_H */
