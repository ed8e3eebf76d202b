#!/bin/sh
# Make a private authority, and one certificate for job, scheduler and workers, valid for a year:
#   sh deploy/certificates.sh deploy/tls
# Whoever holds tls.key can run code on the cluster. To renew, make a new folder and restart.
set -eu
folder=${1:?name a new folder for the certificates}

mkdir -m 700 "$folder"
cd "$folder"
echo '*' > .gitignore

request() {
    openssl req -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes "$@"
}
request -x509 -days 365 -subj /CN=dmlc-authority -keyout ca.key -out ca.crt
request -subj /CN=dmlc -keyout tls.key -out tls.csr
printf '%s\n' 'basicConstraints=CA:FALSE' 'extendedKeyUsage=serverAuth,clientAuth' > tls.ext
openssl x509 -req -in tls.csr -extfile tls.ext -days 365 \
    -CA ca.crt -CAkey ca.key -set_serial 1 -out tls.crt
rm ca.key tls.csr tls.ext

# Compose mounts each file with its own mode, for a user that is not you. The folder stays private.
chmod 644 ca.crt tls.crt tls.key
