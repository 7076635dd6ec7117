package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/linkraft/linkraft/client"
)

func newClient() *client.Client {
	c, err := client.New(strings.Split(os.Getenv("LINKRAFT_URL"), ","), os.Getenv("LINKRAFT_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	return c
}

func Example() {
	c, err := client.New(strings.Split(os.Getenv("LINKRAFT_URL"), ","), os.Getenv("LINKRAFT_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	link, err := c.Create(ctx, client.NewLink{
		Destination: "https://example.org/sale",
		Alias:       "spring-sale",
		ExpiresAt:   time.Now().AddDate(0, 0, 7),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(link.ShortURL)

	if err := c.Disable(ctx, link.Code, "sold out"); err != nil {
		log.Fatal(err)
	}
	_, err = c.Resolve(ctx, link.Code)
	fmt.Println("gone:", errors.Is(err, client.ErrGone))
	// Output:
	// https://go.example/spring-sale
	// gone: true
}

// With a key of your own, a job that is run twice still makes one link.
func ExampleClient_Create_idempotencyKey() {
	c := newClient()
	for range 2 {
		link, err := c.Create(context.Background(), client.NewLink{Destination: "https://example.org/orders/4711", IdempotencyKey: "order-4711"})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("replayed:", link.Replayed)
	}
	// Output:
	// replayed: false
	// replayed: true
}

func ExampleClient_Links() {
	c, ctx := newClient(), context.Background()
	for _, month := range []string{"january", "february", "march"} {
		_, err := c.Create(ctx, client.NewLink{Destination: "https://example.org/" + month, Tags: []string{"newsletter"}})
		if err != nil {
			log.Fatal(err)
		}
	}
	for link, err := range c.Links(ctx, client.LinkQuery{Tag: "newsletter", PageSize: 2}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(link.Destination)
	}
	// Output:
	// https://example.org/march
	// https://example.org/february
	// https://example.org/january
}

func ExampleClient_CreateBatch() {
	results, err := newClient().CreateBatch(context.Background(), []client.NewLink{
		{Destination: "https://example.org/jobs", Alias: "jobs"},
		{Destination: "ftp://example.org/"},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range results {
		if result.Problem != nil {
			fmt.Println("refused:", result.Problem.Reason)
		} else {
			fmt.Println(result.Link.ShortURL)
		}
	}
	// Output:
	// https://go.example/jobs
	// refused: scheme
}

func ExampleClient_Import() {
	c := newClient()
	for range 2 {
		results, err := c.Import(context.Background(), []client.Record{{Code: "team/handbook", Destination: "https://example.org/handbook", Clicks: 7}})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(results[0].Code, results[0].Outcome)
	}
	// Output:
	// team/handbook created
	// team/handbook skipped
}

func ExampleError() {
	_, err := newClient().Create(context.Background(), client.NewLink{Destination: "https://example.org/", Alias: "admin"})
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		fmt.Println(refusal.Status, refusal.Reason, errors.Is(err, client.ErrInvalid))
	}
	// Output: 422 reserved true
}
