/* Writes prices as the CSV that an import reads back unchanged. */
#pragma once

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stdio.h>

void export_write_header(FILE *out, bool versions);

/* `price` is as the API gives it. It gets one row for each sale and each scheduled price, or one row. */
void export_write_rows(FILE *out, bool versions, const cJSON *price);
