#include "http/server/certificate.h"

#include "base/snapshot.h"

#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <string.h>

static void clear(void *value) {
    struct certificate *certificate = value;
    g_clear_pointer(&certificate->credentials, gnutls_certificate_free_credentials);
    g_free(certificate->chain);
    g_free(certificate->key);
}

static gnutls_datum_t datum_of(char *text) {
    return (gnutls_datum_t){(unsigned char *)text, (unsigned)strlen(text)};
}

static bool read_pair(struct certificate *certificate, const struct settings *settings, GError **error) {
    if (!g_file_get_contents(settings->tls_cert, &certificate->chain, NULL, error) ||
        !g_file_get_contents(settings->tls_key, &certificate->key, NULL, error)) {
        g_prefix_error(error, "%s: ", certificate->chain ? "PRICED_TLS_KEY" : "PRICED_TLS_CERT");
        return false;
    }
    gnutls_datum_t chain = datum_of(certificate->chain);
    gnutls_datum_t key = datum_of(certificate->key);
    return (gnutls_certificate_allocate_credentials(&certificate->credentials) == 0 &&
            gnutls_certificate_set_x509_key_mem(certificate->credentials, &chain, &key,
                                                GNUTLS_X509_FMT_PEM) >= 0) ||
           settings_refuse(error,
                           "PRICED_TLS_CERT and PRICED_TLS_KEY must be a PEM pair, with no passphrase");
}

const struct certificate *certificate_read(const struct settings *settings, GError **error) {
    struct certificate *certificate = snapshot_new(sizeof *certificate, clear);
    if (!read_pair(certificate, settings, error))
        snapshot_unref(g_steal_pointer(&certificate));
    return certificate;
}

/* libmicrohttpd cannot replace the pair that it was started with, but it gives access to the TLS session. */
void certificate_use(const struct certificate *certificate, struct MHD_Connection *connection) {
    gnutls_credentials_set(
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session,
        GNUTLS_CRD_CERTIFICATE, certificate->credentials);
}
