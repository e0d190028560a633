// Signs messages over TLS, and has the daemon verify them.
//
// Usage: go run . HOST:PORT CA_FILE TOKEN_FILE KEY MESSAGE...
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"

	pb "leafsign.example/sign/leafsign/v1"
)

const serviceConfig = `{"methodConfig": [{
	"name": [{"service": "leafsign.v1.SignerService"}],
	"timeout": "60s",
	"retryPolicy": {"maxAttempts": 5, "initialBackoff": "0.2s", "maxBackoff": "2s",
		"backoffMultiplier": 2, "retryableStatusCodes": ["UNAVAILABLE"]}}]}`

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if len(os.Args) < 6 {
		log.Fatal("usage: sign HOST:PORT CA_FILE TOKEN_FILE KEY MESSAGE...")
	}
	server, caFile, tokenFile, key := os.Args[1], os.Args[2], os.Args[3], os.Args[4]
	tls := must(credentials.NewClientTLSFromFile(caFile, ""))
	signer := pb.NewSignerServiceClient(must(grpc.NewClient(server,
		grpc.WithTransportCredentials(tls), grpc.WithDefaultServiceConfig(serviceConfig))))
	token := strings.TrimSpace(string(must(os.ReadFile(tokenFile))))
	ctx := metadata.AppendToOutgoingContext(context.Background(), "authorization", "Bearer "+token)

	var receipt []byte // Lets the daemon notice a rollback. Best kept between runs.
	for _, text := range os.Args[5:] {
		// With an ID, a retry costs no second leaf.
		id := fmt.Sprintf("%d-%s", time.Now().UnixNano(), rand.Text())
		response := must(signer.Sign(ctx,
			&pb.SignRequest{Key: key, Message: []byte(text), RequestId: id, Receipt: receipt}))
		if len(response.Receipt) > 0 {
			receipt = response.Receipt
		}
		check := &pb.VerifyRequest{
			Signer:    &pb.VerifyRequest_Key{Key: key},
			Message:   []byte(text),
			Signature: response.Signature,
		}
		verdict := "INVALID"
		if must(signer.Verify(ctx, check)).Valid {
			verdict = "valid"
		}
		fmt.Printf("leaf %d: %s\n", response.GetLeafIndex(), verdict)
	}
}
