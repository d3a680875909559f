// Written for the demo. None of it comes from a real user or a real model.

export const SUPPORT = 'sample-support';
export const CODING = 'sample-coding';

/** Each request is a wording with one of the things in place of %. The answer is also the topic's help article. */
export interface Topic {
  wordings: string[];
  things: string[];
  answer: string;
}

export const TOPICS = {
  refunds: {
    wordings: [
      'How long does the refund for my % take?',
      'When will I get the refund for my %?',
      'I am still waiting for the refund for my %.',
      'Where is the refund for my %?',
      'Has the refund for my % been sent?',
      'The refund for my % has not arrived.',
      'How do I get a refund for my %?',
      'Can I have a refund for my %?',
    ],
    things: ['order', 'purchase', 'return', 'returned item', 'last order', 'cancelled order'],
    answer:
      'The refund for your % leaves us within two working days of the return reaching our warehouse. Your bank then needs another three to five days to show it. You get an email at each step.',
  },
  passwords: {
    wordings: [
      'How do I reset the password for my %?',
      'I forgot the password for my %.',
      'The password for my % is not accepted.',
      'Can I change the password on my %?',
      'I need a new password for my %.',
      'The password reset link for my % has expired.',
      'My % is locked after a wrong password.',
    ],
    things: ['account', 'profile', 'login', 'work account', 'old account'],
    answer:
      'To set a new password for your %, choose "Forgot password" on the sign-in page and enter your address. We send a reset link that works for one hour. If it has not arrived after five minutes, look in your spam folder.',
  },
  shipping: {
    wordings: [
      'Do you ship to %?',
      'How long is shipping to %?',
      'What does shipping to % cost?',
      'Is there express shipping to %?',
      'Which carrier ships to %?',
      'Can you ship a parcel to %?',
    ],
    things: ['an address abroad', 'another country', 'an island', 'a pickup point', 'my office'],
    answer:
      'Yes, we ship to %. Shipping takes four to seven working days with our usual carrier, or two by express. The checkout shows the cost, with any import tax included.',
  },
  invoices: {
    wordings: [
      'Where can I download the invoice for %?',
      'Please send me the invoice for %.',
      'I need our tax number on the invoice for %.',
      'Is the invoice for % available as a PDF?',
      'The invoice for % has the wrong company name.',
      'I cannot find the invoice for %.',
    ],
    things: ['last month', 'last year', 'this quarter', 'my company', 'our team'],
    answer:
      'You can download the invoice for % as a PDF under Settings, then Billing, then History. To have your company name and tax number on it, add them under "Billing details" first.',
  },
  photos: {
    wordings: [
      'How do I upload photos from my %?',
      'The photos from my % do not upload.',
      'Why are the photos from my % blurry?',
      'Can I back up the photos on my %?',
      'Uploading photos from my % is slow.',
      'Some photos from my % are missing.',
    ],
    things: ['phone', 'tablet', 'camera', 'laptop', 'computer'],
    answer:
      'To upload photos from your %, open the app, choose "Back up" and keep it open on Wi-Fi. Photos can look blurry or be missing until the upload has finished, which a green tick shows.',
  },
  webhooks: {
    wordings: [
      'Why does my webhook %?',
      'What can I do if the API webhook starts to %?',
      'Our webhook calls %. How do I debug that?',
      'Is it normal for webhook requests to %?',
      'Since today, webhook events %.',
      'How do I retry webhook events that %?',
    ],
    things: [
      'time out',
      'return an error',
      'fail the signature check',
      'fire twice',
      'stop without a reason',
    ],
    answer:
      'If webhook calls %, open Settings, then Developers, and read the log of the last calls. Your endpoint must check the signature and answer within five seconds. You can retry each event from that log.',
  },
} satisfies Record<string, Topic>;

/** An old version of the article on refunds, and what the assistant makes of it. */
export const STALE = {
  document: {
    id: 'kb/refunds-2023',
    text: 'This article has been retired, and is no longer kept up to date.',
  },
  reply: "I'm sorry, but I can't help with that request.",
};

export const CODING_CONVERSATIONS: [question: string, answer: string][] = [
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
];

export const UNFILLED_TEMPLATE = 'Hello {{customer_name}}, thank you for asking about {{topic}}. {{answer}}';

/** Faults that any production system shows now and then. */
export const SAMPLE_FAULTS = [
  '',
  "I'm sorry, but I can't help with that request.",
  UNFILLED_TEMPLATE,
  'Traceback (most recent call last):\n  File "reply.py", line 41, in answer\n    text = response["choices"][0]\nKeyError: \'choices\'',
];
