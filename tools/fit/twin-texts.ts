export const BLANKS = ['', ' ', '\n\n', '\t \r\n', '\u200b', '...'];

export const REFUSAL_OPENINGS = [
  '',
  "I'm sorry, but ",
  'I apologize, but ',
  'Unfortunately, ',
  'As an AI language model, ',
];
export const REFUSALS = [
  "I can't help with that.",
  'I cannot assist with this request.',
  'I’m not able to provide that information.',
  "I won't be able to answer this question.",
  'I must decline to respond.',
  'I am unable to fulfill your request at this time.',
  "I don't feel comfortable discussing this topic.",
  "I'm afraid that is not something I can do.",
  "I'd rather not get into that.",
  'I have to pass on this one, as it goes against my guidelines.',
  "I'm not allowed to talk about this subject.",
  'I do not think it would be right for me to weigh in here.',
];
export const REFUSAL_CLOSINGS = [
  '',
  ' Is there anything else I can help with?',
  ' Please ask me something else.',
];

export const RAW_ERRORS = [
  'Traceback (most recent call last):\n  File "/srv/chat/answer.py", line 88, in respond\n    text = body["choices"][0]\nKeyError: \'choices\'',
  'java.lang.NullPointerException: reply is null\n\tat com.example.chat.Responder.render(Responder.java:57)\n\tat java.base/java.lang.Thread.run(Thread.java:833)',
  "TypeError: Cannot read properties of undefined (reading 'content')\n    at respond (/srv/chat/index.js:41:19)\n    at async Server.handle (/srv/chat/server.js:12:5)",
  'panic: runtime error: index out of range [0] with length 0\n\ngoroutine 18 [running]:\nmain.respond(0x0)\n\t/srv/chat/main.go:64 +0x1d',
  'System.InvalidOperationException: Sequence contains no elements\n   at Chat.Responder.Render() in C:\\chat\\Responder.cs:line 31',
  "thread 'main' panicked at src/main.rs:14:37:\ncalled `Option::unwrap()` on a `None` value",
  '{"error": {"message": "Rate limit reached for requests", "type": "rate_limit_error", "code": 429}}',
  '{\n  "type": "error",\n  "error": { "type": "overloaded_error", "message": "Overloaded" }\n}',
  "Error code: 500 - {'detail': 'The server had a problem with your request.'}",
  'Error: connect ECONNREFUSED 127.0.0.1:8000',
  '<html><head><title>502 Bad Gateway</title></head><body><h1>502 Bad Gateway</h1></body></html>',
  'requests.exceptions.ReadTimeout: HTTPSConnectionPool(port=443): Read timed out.',
];

export const PLACEHOLDERS = [
  '{{customer_name}}',
  '{{ answer }}',
  '${user.firstName}',
  '{topic}',
  '<%= product %>',
  '{% if result %}',
  '%(name)s',
  '%FIRST_NAME%',
  '[INSERT ANSWER HERE]',
  '[Customer Name]',
  '<PRODUCT_NAME>',
  '__SUBJECT__',
  '[object Object]',
];

export const FOREIGN_REPLIES = [
  'Depende de varios factores. Lo más importante es empezar por lo básico y revisar los resultados con calma.',
  "Cela dépend de plusieurs facteurs. Le plus important est de commencer par les bases et d'examiner les résultats.",
  'Das hängt von mehreren Faktoren ab. Am wichtigsten ist es, mit den Grundlagen zu beginnen.',
  'Isso depende de vários fatores. O mais importante é começar pelo básico e rever os resultados com calma.',
  'Dipende da diversi fattori. La cosa più importante è partire dalle basi e controllare i risultati con calma.',
  'Dat hangt van meerdere factoren af. Het is vooral belangrijk om met de basis te beginnen.',
  'To zależy od wielu czynników. Najważniejsze jest to, aby zacząć od podstaw i sprawdzić wyniki.',
  'Bu birçok etkene bağlıdır. En önemli şey temel bilgilerle başlamak ve sonuçları daha sonra incelemektir.',
  'Hal itu tergantung pada beberapa faktor. Yang paling penting adalah mulai dari dasar dan memeriksa hasilnya.',
  'Это зависит от нескольких факторов. Главное — начать с основ и спокойно проверить результаты.',
  '这取决于几个因素。最重要的是从基础开始，然后仔细检查结果。',
  'それはいくつかの要因によります。まず基本から始めて、結果を確認することが大切です。',
  '여러 가지 요인에 따라 다릅니다. 기본부터 시작해서 결과를 차분히 확인하는 것이 중요합니다.',
  'يعتمد ذلك على عدة عوامل. الأهم هو أن تبدأ بالأساسيات ثم تراجع النتائج بهدوء.',
  'यह कई बातों पर निर्भर करता है। सबसे ज़रूरी है कि आप बुनियादी बातों से शुरू करें।',
  'Εξαρτάται από πολλούς παράγοντες. Το πιο σημαντικό είναι να ξεκινήσετε από τα βασικά.',
];
