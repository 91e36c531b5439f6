# Fast DDS's configuration asks for OpenSSL, but messages link only Fast CDR: spare users the headers.
set(OpenSSL_FOUND TRUE)
