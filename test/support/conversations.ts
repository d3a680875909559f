import { CODING_CONVERSATIONS } from '../../src/cli/demo/sample-conversations.js';

export const PAIRS = [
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
  ...CODING_CONVERSATIONS,
];

/** The nth of a varied series of events. Every third reply is cut off. */
export function event(n, fields = {}) {
  const [input_text, reply] = PAIRS[n % PAIRS.length];
  const output_text = n % 3 === 2 ? reply.slice(0, 90 + (n % 17)) : reply;
  return { event_id: `e${n}`, occurred_at: '2026-03-04T12:00:00Z', input_text, output_text, ...fields };
}

export function events(count, fields = () => ({}), from = 0) {
  return Array.from({ length: count }, (_, at) => event(from + at, fields(from + at)));
}
