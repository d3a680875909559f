import { expect, it } from 'vitest';
import { signalsOf } from '../../src/pipeline/sessions/signals.js';
import { repliesOf } from '../support/whole-sessions.js';

const signalsIn = (...requests) => signalsOf(repliesOf('s', 0, requests));

it.each([
  ['How do I cancel my subscription?', 'how do i cancel my subscription'],
  ['How do I cancel my subscription?', 'I asked how to cancel my subscription.'],
  ['Where is my refund for order 4411?', 'Okay', 'Again: where is my refund for order 4411?'],
  ['Wie kündige ich mein Abonnement?', 'Wie kündige ich mein Abonnement?'],
  ['注文の返金はいつ届きますか', '注文の返金はいつ届きますか'],
])('a request is repeated in %j', (...requests) => {
  expect(signalsIn(...requests)).toEqual(['repeated_request']);
});

it.each([
  ["That's not what I asked.", 'complained'],
  ['You are not helping.', 'complained'],
  ['Das hilft mir nicht.', 'complained'],
  ['Eso no es lo que pregunté', 'complained'],
  ["Ça ne m'aide pas", 'complained'],
  ['Você não entendeu', 'complained'],
  ['Can I talk to a real person?', 'asked_for_person'],
  ['I want to speak to someone about my bill', 'asked_for_person'],
  ['How do I talk to a human?', 'asked_for_person'],
  ['human please', 'asked_for_person'],
  ['Ich möchte mit einem Mitarbeiter sprechen', 'asked_for_person'],
  ['Quiero hablar con una persona', 'asked_for_person'],
  ['Je veux parler à un conseiller', 'asked_for_person'],
  ['Quero falar com um atendente', 'asked_for_person'],
])('%s is %s', (request, signal) => {
  expect(signalsIn('Where is my parcel?', request)).toEqual([signal]);
});

it.each([
  ['Hi', 'Hi'],
  ['Tell me another joke', 'Tell me another joke'],
  ['What is the status of order 17?', 'What is the status of order 18?'],
  ['How do I turn on dark mode?', 'How do I turn off dark mode?'],
  ['Translate the menu into French', 'Translate the menu into German'],
  ['That is wrong, said my teacher. Why?'],
  ['Write a reply', 'A customer wrote "you are not helping". What do I say?'],
  ['How do I talk to someone about how I feel?'],
  ['How do I configure the monitoring agent?'],
  ['How can I talk to a person with dementia?'],
  ['I get nervous when I talk to someone new'],
])('nothing is seen in %j', (...requests) => {
  expect(signalsIn(...requests)).toEqual([]);
});

it("an agent's steps on one request are no repeat", () => {
  const [first] = repliesOf('s', 0, ['How do I cancel my subscription?']);
  expect(signalsOf([first, { ...first, event_id: 'next step' }])).toEqual([]);
  const occurred_at = new Date(Date.parse(first.occurred_at) + 300).toISOString();
  expect(signalsOf([first, { ...first, occurred_at, sequence: 1 }])).toEqual([]);
});
