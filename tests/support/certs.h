// Throwaway certificates, made by the openssl command.
#pragma once

#include "support/process.h"

// Paths of PEM files.
struct certificate {
    const char *file, *key;
};

struct certificate authority_new(void);
// For `names`, such as "IP:127.0.0.1,DNS:localhost".
struct certificate certificate_new(struct certificate authority, const char *names);
