/* Uses only calls that OpenSSL 1.1.1 and 3 share. */
#include "support/certificate.h"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "support/sandbox.h"

enum {
    VALID_SECONDS = 3600,
};

static EVP_PKEY *create_key(void)
{
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_id(EVP_PKEY_EC, NULL);
    EVP_PKEY *key = NULL;

    ck_assert(context && EVP_PKEY_keygen_init(context) > 0);
    ck_assert(EVP_PKEY_CTX_set_ec_paramgen_curve_nid(context, NID_X9_62_prime256v1) > 0);
    ck_assert(EVP_PKEY_keygen(context, &key) > 0);
    EVP_PKEY_CTX_free(context);
    return key;
}

static void add_extension(X509 *x509, int nid, const char *value)
{
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, nid, value);

    ck_assert(extension && X509_add_ext(x509, extension, -1));
    X509_EXTENSION_free(extension);
}

static const char *take_text(BIO *memory)
{
    char *bytes = NULL;
    long size = BIO_get_mem_data(memory, &bytes);
    const char *text = sandbox_format("%.*s", (int)size, bytes);

    BIO_free(memory);
    return text;
}

struct certificate certificate_create(const char *name)
{
    EVP_PKEY *key = create_key();
    X509 *x509 = X509_new();
    X509_NAME *subject = X509_NAME_new();
    BIO *certificate_pem = BIO_new(BIO_s_mem());
    BIO *key_pem = BIO_new(BIO_s_mem());

    X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, (const unsigned char *)"test receiver",
                               -1, -1, 0);
    X509_set_version(x509, 2); /* which means 3 */
    ASN1_INTEGER_set(X509_get_serialNumber(x509), 1);
    X509_gmtime_adj(X509_getm_notBefore(x509), -VALID_SECONDS);
    X509_gmtime_adj(X509_getm_notAfter(x509), VALID_SECONDS);
    X509_set_subject_name(x509, subject);
    X509_set_issuer_name(x509, subject);
    X509_set_pubkey(x509, key);
    add_extension(x509, NID_basic_constraints, "critical,CA:TRUE");
    add_extension(x509, NID_subject_alt_name, name);
    ck_assert(X509_sign(x509, key, EVP_sha256()) > 0);
    ck_assert(PEM_write_bio_X509(certificate_pem, x509));
    ck_assert(PEM_write_bio_PrivateKey(key_pem, key, NULL, NULL, 0, NULL, NULL));
    X509_NAME_free(subject);
    X509_free(x509);
    EVP_PKEY_free(key);
    return (struct certificate){take_text(certificate_pem), take_text(key_pem)};
}
