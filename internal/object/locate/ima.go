package locate

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/rsa"
	_ "crypto/sha256" // registers the hashes of imaHashes
	_ "crypto/sha512"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// imaHashes has the hashes by their numbers in the kernel's enum hash_algo.
var imaHashes = map[byte]crypto.Hash{4: crypto.SHA256, 5: crypto.SHA384, 6: crypto.SHA512}

// verifyIMA checks a file against the signature that came with it, in hex, and
// the certificates in DEBUGINFOD_IMA_CERT_PATH. The format is the kernel's signature_v2_hdr.
func verifyIMA(path, signatureHex string) error {
	const digitalSignature, version, headerSize = 3, 2, 9 // then the hash's number, the key's id and the size
	signature, err := hex.DecodeString(signatureHex)
	if err != nil || len(signature) <= headerSize {
		return errors.New("sent no signature")
	}
	algorithm, known := imaHashes[signature[2]]
	if signature[0] != digitalSignature || signature[1] != version || !known {
		return errors.New("sent a signature of an unknown kind")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := algorithm.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	digest, signature := hash.Sum(nil), signature[headerSize:]
	dirs := cmp.Or(os.Getenv("DEBUGINFOD_IMA_CERT_PATH"), "/etc/keys/ima")
	for _, certificate := range readCertificates(dirs) {
		switch key := certificate.PublicKey.(type) {
		case *rsa.PublicKey:
			if rsa.VerifyPKCS1v15(key, algorithm, digest, signature) == nil {
				return nil
			}
		case *ecdsa.PublicKey:
			if ecdsa.VerifyASN1(key, digest, signature) {
				return nil
			}
		}
	}
	return fmt.Errorf("its signature fits no certificate in %s (DEBUGINFOD_IMA_CERT_PATH)", dirs)
}

// readCertificates reads the PEM and DER files in a list of folders, and passes over other files.
func readCertificates(dirs string) (certificates []*x509.Certificate) {
	for _, dir := range filepath.SplitList(dirs) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			content, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			block, _ := pem.Decode(content)
			if block != nil {
				content = block.Bytes
			}
			if certificate, err := x509.ParseCertificate(content); err == nil {
				certificates = append(certificates, certificate)
			}
		}
	}
	return certificates
}
