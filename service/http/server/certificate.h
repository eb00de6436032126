/* The server's TLS certificate and key. A connection keeps the pair that it began with. */
#pragma once

#include "base/settings.h"

struct MHD_Connection;

/* A snapshot (base/snapshot.h). */
struct certificate {
    char *chain, *key; /* PEM text */
    struct gnutls_certificate_credentials_st *credentials;
};

/* Reads the files of the settings. NULL unless they are a pair. */
const struct certificate *certificate_read(const struct settings *settings, GError **error);

/* Before the connection's handshake. The certificate must outlive the connection. */
void certificate_use(const struct certificate *certificate, struct MHD_Connection *connection);
