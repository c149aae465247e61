window.YTD.tweets.part0 = [
  {
    "tweet" : {
      "id_str" : "31",
      "full_text" : "Prednisone &amp; 3am again",
      "created_at" : "Wed Oct 10 20:19:24 +0000 2018"
    }
  }
]
