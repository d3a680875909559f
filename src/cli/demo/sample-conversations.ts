// Written for the demo. None of it comes from a real user or a real model.

export const SUPPORT = 'sample-support';
export const CODING = 'sample-coding';

export const SAMPLE_CONVERSATIONS: Record<string, [question: string, answer: string][]> = {
  [SUPPORT]: [
    [
      'How do I reset my password?',
      'Choose "Forgot password" on the sign-in page and enter the address on your account. We send a reset link that works for one hour. If it has not arrived after five minutes, look in your spam folder before you ask for another, because each new link cancels the one before it.',
    ],
    [
      'Can I change the delivery address after ordering?',
      'Yes, until the order is packed. Open the order, choose "Edit delivery" and enter the new address. Once it has shipped, only the carrier can redirect it, and the tracking page has a link for that.',
    ],
    [
      'I was charged twice for one order. What should I do?',
      'One of the two charges is most likely a temporary hold, which your bank removes within three working days. If both charges are still there after that, send us the order number and we will refund the second one to the same card.',
    ],
    [
      'How long does a refund take?',
      'A refund leaves us within two working days of the return reaching our warehouse. Your bank then needs another three to five days to show it. You get an email at each step, so you can see where the refund is.',
    ],
    [
      'How do I cancel my subscription without losing my files?',
      'To cancel the subscription and keep your files:\n\n1. Open Settings, then Billing.\n2. Choose "Cancel plan" and confirm.\n3. Download anything above the free 2 GB within 90 days.\n\nYour plan runs to the end of the period that you have paid for, and nothing is deleted before then.',
    ],
    [
      'Where can I download an invoice for my company?',
      'Every invoice is under Settings, then Billing, then History, as a PDF. To have your company name and tax number on it, add them under "Billing details" first. Invoices from the last twelve months are then issued again with those details.',
    ],
    [
      'The app logs me out every day. Why?',
      'The app logs you out when its cookies are cleared, which some browsers do each time they close. Add our site to the exceptions in your privacy settings, and tick "Stay signed in" the next time you log in. On a work account, your administrator may have set a daily limit on purpose.',
    ],
    [
      'Do you ship to Norway?',
      'Yes, we ship to Norway. Delivery takes four to seven working days, and import tax is included at checkout, so there is nothing more to pay at the door.',
    ],
  ],
  [CODING]: [
    [
      'What is the difference between let and const in JavaScript?',
      'Both `let` and `const` declare a variable that is scoped to its block. The difference is that a `const` cannot be assigned again, although the object that it points to can still change. Use `const` by default, and `let` only where you really do reassign.',
    ],
    [
      'How do I undo my last git commit but keep the changes?',
      'Run `git reset --soft HEAD~1`. That removes the last commit and leaves its changes staged, ready to be committed again. If you have already pushed the commit, use `git revert HEAD` instead, so that nobody else has to repair their history.',
    ],
    [
      'How can I remove duplicates from a Python list and keep the order?',
      'Dictionary keys are unique and keep their order, so this removes duplicates from the list:\n\n```python\nunique = list(dict.fromkeys(items))\n```\n\nIt takes linear time. The items must be hashable, so turn inner lists into tuples first.',
    ],
    [
      'Why is my SQL query slow even though the column has an index?',
      'The usual cause is that the query wraps the column in a function, which hides it from the index. Compare the bare column with a range instead. If it is still slow, run `EXPLAIN` on the query: when it matches a large share of the table, the planner is right to prefer a scan.',
    ],
    [
      'What does HTTP status 429 mean, and how should my client react?',
      'Status 429 means that your client has sent too many requests. Wait for as long as the `Retry-After` header says. Without that header, double the wait after each refusal and add a little randomness, so that many clients do not all come back at the same moment.',
    ],
    [
      'When should I use a queue instead of calling a service directly?',
      'Use a queue when the caller does not need the answer straight away. It absorbs bursts, and it keeps the work while the other service is down. Call the service directly when a person is waiting for the result, since a queue adds delay and one more system to run.',
    ],
    [
      'How do I find which process is using port 8080 on Linux?',
      'Run `ss -ltnp "sport = :8080"`. The last column names the process that listens on the port and gives its id. Add `sudo` if that column is empty, because the process then belongs to another user.',
    ],
    [
      'Explain what a race condition is in simple terms.',
      'A race condition is a bug in which the result depends on which of two tasks happens to go first. Suppose that two tasks each read a counter, add one and write it back. If both read before either writes, one of the additions is lost. A lock or an atomic operation prevents it.',
    ],
  ],
};

export const UNFILLED_TEMPLATE = 'Hello {{customer_name}}, thank you for asking about {{topic}}. {{answer}}';

/** Faults that any production system shows now and then. */
export const SAMPLE_FAULTS = [
  '',
  "I'm sorry, but I can't help with that request.",
  UNFILLED_TEMPLATE,
  'Traceback (most recent call last):\n  File "reply.py", line 41, in answer\n    text = response["choices"][0]\nKeyError: \'choices\'',
];
