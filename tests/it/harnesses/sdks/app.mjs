const reply = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
  method: "POST",
  headers: { authorization: `Bearer ${process.env.OPENAI_API_KEY}`, "content-type": "application/json" },
  body: JSON.stringify({ model: "fixed", messages: [{ role: "user", content: "Héllo" }], seed: 1 }),
});
console.log((await reply.json()).choices[0].message.content);
